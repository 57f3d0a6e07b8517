package collect

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/apiserver"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/argocdserver"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
)

// A login has streams of Applications and of their trees, and none of objects. Those are followed in the
// controller's comparison, which is read again at each sign of a change.

const comparedOnly = "argocd-server shows an object only as Argo CD last compared it, and no hook"

var errNoStream = errors.New("argocd-server has no stream of them")

// loginWatch is the part of a watch that goes through a login.
type loginWatch struct {
	*loginSession
	ctx context.Context
	// treeStreams counts the Applications that have one. The others are read when their status changes.
	treeStreams atomic.Int32
	feeds       apiserver.Memo[object.Key, *comparisonFeed]
}

// follow does for a scope what apiserver.Watcher.Follow does. app is the Application that lists the object.
func (l *loginWatch) follow(ctx context.Context, of scope, app object.Key, tell func(apiserver.News)) error {
	switch {
	case of.cluster == argocd.InCluster && argocd.IsApplication(of.key):
		return l.followApplications(ctx, argocdserver.Filter{Namespace: of.key.Namespace, Name: of.key.Name}, tell)
	case of.key.IsSecret():
		return errSecretMasked
	case app.Name == "":
		return errNoStream
	}
	l.feed(app).subscribe(ctx, of.key, tell)
	return nil
}

func (l *loginWatch) followApplications(
	ctx context.Context, filter argocdserver.Filter, tell func(apiserver.News),
) error {
	for heard := time.Now(); ctx.Err() == nil; pause(ctx, time.Second) {
		var mu sync.Mutex
		listed, versions := apiserver.News{Happening: apiserver.Listed, Heard: heard}, map[[2]string]string{}
		err := l.Applications(ctx, filter, func(data []byte) error {
			mu.Lock()
			defer mu.Unlock()
			item := apiserver.NewItem(data)
			listed.Items, versions[[2]string{item.Namespace, item.Name}] = append(listed.Items, item), item.Version
			return nil
		})
		if listed.At = time.Now(); err == nil {
			tell(listed)
			tell(apiserver.News{Happening: apiserver.Opened, At: listed.At})
			err = l.FollowApplications(ctx, filter, func(data []byte, deleted bool) {
				item := apiserver.NewItem(data)
				// Without a name, the stream is of every namespace.
				name := [2]string{item.Namespace, item.Name}
				if (!deleted && versions[name] == item.Version) ||
					cmp.Or(filter.Namespace, item.Namespace) != item.Namespace {
					return
				}
				versions[name] = item.Version
				news := apiserver.News{Happening: apiserver.Written, At: time.Now(), Items: []*apiserver.Item{item}}
				if deleted {
					news.Happening = apiserver.Deleted
				}
				tell(news)
				l.feed(argocd.ApplicationKey(item.Namespace, item.Name)).wake()
			})
			heard = time.Now()
		}
		if ctx.Err() == nil {
			tell(apiserver.News{Happening: apiserver.Lost, At: time.Now(), Heard: heard, Err: err})
		}
	}
	return nil
}

func pause(ctx context.Context, length time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(length):
	}
}

// comparisonFeed tells of the live sides in one Application's comparison.
type comparisonFeed struct {
	*loginWatch
	app   object.Key
	start sync.Once
	woken chan struct{}

	mu        sync.Mutex
	listeners map[object.Key]*listener
}

type listener struct {
	tell func(apiserver.News)
	// opened is set while item is known to be current.
	opened bool
	item   *apiserver.Item
}

func (l *loginWatch) feed(app object.Key) *comparisonFeed {
	return l.feeds.Value(app, func() *comparisonFeed {
		return &comparisonFeed{
			loginWatch: l, app: app, woken: make(chan struct{}, 1), listeners: map[object.Key]*listener{},
		}
	})
}

func (f *comparisonFeed) wake() {
	select {
	case f.woken <- struct{}{}:
	default:
	}
}

// subscribe returns when the context ends.
func (f *comparisonFeed) subscribe(ctx context.Context, key object.Key, tell func(apiserver.News)) {
	own := &listener{tell: tell}
	f.mu.Lock()
	f.listeners[key] = own
	f.mu.Unlock()
	f.start.Do(func() { go f.run() })
	f.wake()
	<-ctx.Done()
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.listeners[key] == own {
		delete(f.listeners, key)
	}
}

func (f *comparisonFeed) run() {
	if f.treeStreams.Add(1) <= fleetSize {
		go func() {
			for ; f.ctx.Err() == nil; pause(f.ctx, time.Second) {
				_ = f.FollowTree(f.ctx, f.app, f.wake) // the stream of the Application tells of a lost connection
			}
		}()
	}
	// The controller publishes a tree before it stores the comparison, so each sign is followed by a second look.
	var again <-chan time.Time
	for heard := time.Now(); ; {
		select {
		case <-f.ctx.Done():
			return
		case <-f.woken:
			again = time.After(settle)
		case <-again:
		}
		if err := f.read(heard); err == nil {
			heard = time.Now()
		} else if !errors.Is(err, apiserver.ErrForbidden) { // as it is once the Application is gone
			again = time.After(time.Second)
		}
	}
}

func (f *comparisonFeed) read(heard time.Time) error {
	var entries []entry
	comparison, err := f.Comparison(f.ctx, f.app)
	if err == nil && json.Unmarshal(comparison, &entries) != nil {
		err = errCorrupt
	}
	lives := map[object.Key]*apiserver.Item{}
	for _, e := range entries {
		var live string
		if !e.Live.absent() && json.Unmarshal(e.Live, &live) == nil {
			lives[e.Key] = apiserver.NewItem([]byte(live))
		}
	}
	f.mu.Lock()
	listeners := maps.Clone(f.listeners)
	f.mu.Unlock()
	for _, key := range slices.SortedFunc(maps.Keys(listeners), object.Key.Compare) {
		if l := listeners[key]; err == nil {
			l.update(lives[key], heard)
		} else if f.ctx.Err() == nil {
			l.opened = false
			l.tell(apiserver.News{Happening: apiserver.Lost, At: time.Now(), Heard: heard, Err: err})
		}
	}
	return err
}

func (l *listener) update(item *apiserver.Item, heard time.Time) {
	news, was := apiserver.News{At: time.Now(), Heard: heard}, l.item
	if l.item = item; item != nil {
		news.Items = []*apiserver.Item{item}
	}
	switch {
	case !l.opened:
		l.opened, news.Happening = true, apiserver.Listed
		l.tell(news)
		l.tell(apiserver.News{Happening: apiserver.Opened, At: news.At})
	case item == nil && was != nil:
		news.Happening, news.Items = apiserver.Deleted, []*apiserver.Item{was}
		l.tell(news)
	case item != nil && (was == nil || was.Version != item.Version):
		news.Happening = apiserver.Written
		l.tell(news)
	}
}
