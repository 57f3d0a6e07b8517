package apiserver

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/client-go/rest"
)

func clientOf(t *testing.T, timeout time.Duration, handler http.HandlerFunc) *Client {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	client, err := NewClient(t.Context(), &rest.Config{Host: server.URL, Timeout: timeout})
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func TestPartOfAListIsNoList(t *testing.T) {
	const whole = `{"kind": "List", "items": [{"a": "}\"]"}, {"b": [1]}], "metadata": {}}`
	count := func(text string) (n int, err error) {
		err = eachItem(strings.NewReader(text), func([]byte) { n++ })
		return n, err
	}
	for end := range len(whole) {
		if _, err := count(whole[:end]); err == nil {
			t.Errorf("%s passed for a list", whole[:end])
		}
	}
	for text, want := range map[string]string{
		whole: "2 <nil>", `{"items": null}`: "0 <nil>", `{"kind": "Status"}`: "0 the answer is not a list",
	} {
		if got := fmt.Sprintln(count(text)); got != want+"\n" {
			t.Errorf("%s: got %s", text, got)
		}
	}
}

func TestOnlyTheServersOwnWordMakesAnObjectMissing(t *testing.T) {
	for body, want := range map[string]error{
		`{"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": 404,
    "details": {"name": "api"}}`: ErrNotFound,
		`{"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": 404,
    "details": {}}`: ErrNotServed,
		`404 page not found`: ErrNotServed,
	} {
		client := clientOf(t, 0, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(http.StatusNotFound)
			fmt.Fprint(w, body)
		})
		if err := client.Get(Core("pods", "prod", "api"), new(any)); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", body, err, want)
		}
	}
}

func getMany(client *Client, times, distinct int, check func(error)) {
	var all sync.WaitGroup
	for i := range times {
		all.Go(func() { check(client.Get(Core("pods", "prod", fmt.Sprint(i%distinct)), new(any))) })
	}
	all.Wait()
}

func TestRequestsAreSharedAndBounded(t *testing.T) {
	var open, total atomic.Int32
	full := make(chan struct{})
	client := clientOf(t, 0, func(w http.ResponseWriter, _ *http.Request) {
		if open.Add(1) > InFlight {
			t.Error("too many requests are in flight")
		}
		if total.Add(1) == InFlight {
			close(full)
		}
		<-full
		open.Add(-1)
		fmt.Fprint(w, "{}")
	})
	getMany(client, 300, 100, func(err error) {
		if err != nil {
			t.Error(err)
		}
	})
	if total.Load() != 100 {
		t.Errorf("100 objects took %d requests", total.Load())
	}
}

func TestASilentServerIsGivenUpOn(t *testing.T) {
	var total atomic.Int32
	client := clientOf(t, 50*time.Millisecond, func(_ http.ResponseWriter, r *http.Request) {
		total.Add(1)
		<-r.Context().Done()
	})
	getMany(client, 500, 500, func(err error) {
		if fmt.Sprint(err) != "no answer within 50ms" {
			t.Errorf("got %v", err)
		}
	})
	if total.Load() > 2*InFlight {
		t.Errorf("it was sent %d requests", total.Load())
	}
}
