package target

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/apiserver"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/cluster"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/parallel"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
)

// Query is what the user asked about. With no words, it is for the Applications that match the other fields.
type Query struct {
	Words         []string
	AllNamespaces bool
	Selector      string
	// MayBeGone gives a target with Gone set for a word that names nothing.
	MayBeGone bool
}

// Resolver turns a Query into targets.
type Resolver struct {
	Directory
	// Namespace is where to look first.
	Namespace string
	// NamespaceGiven is set when the namespace came from -n, and so rules the others out.
	NamespaceGiven bool
	// ApplicationsFirst takes a/b for an Application if there is one, as argocd does, without asking what types exist.
	ApplicationsFirst bool
}

// Resolve returns the targets of a query, each once.
func (r Resolver) Resolve(query Query) ([]snapshot.Target, error) {
	if len(query.Words) == 0 {
		return r.bySelector(query)
	}
	if query.Selector != "" {
		return nil, errors.New("give either names or a selector, not both")
	}
	if query.AllNamespaces {
		r.Namespace = ""
		r.NamespaceGiven = false
	}
	found, errs := parallel.Map(query.Words, r.word)
	var targets []snapshot.Target
	for i, next := range found {
		if query.MayBeGone && IsMissing(errs[i]) {
			targets = append(targets, snapshot.Target{Gone: r.keyOf(query.Words[i]), Unmanaged: errs[i].Error()})
			errs[i] = nil
			continue
		}
		same := func(t snapshot.Target) bool { return t.Owner == next.Owner && slices.Equal(t.Via, next.Via) }
		if !slices.ContainsFunc(targets, same) {
			targets = append(targets, next)
		}
	}
	return targets, cmp.Or(errs...)
}

// keyOf returns the key that a word would name, if that object existed.
func (r Resolver) keyOf(word string) object.Key {
	given := ""
	if r.NamespaceGiven {
		given = r.Namespace
	}
	first, name, slashed := strings.Cut(word, "/")
	if !slashed {
		return argocd.ApplicationKey(given, word)
	}
	kind, isKind := r.Kinds().Resolve(first)
	key := object.Key{Group: kind.Group, Kind: kind.Kind, Name: name}
	switch {
	case !isKind:
		return argocd.ApplicationKey(first, name)
	case IsArgoKind(kind):
		key.Namespace = given
	case kind.Namespaced:
		key.Namespace = r.Namespace
	}
	return key
}

// bySelector lists the namespace's Applications. If it has none and did not come from -n, it lists all namespaces.
func (r Resolver) bySelector(query Query) ([]snapshot.Target, error) {
	selector, err := labels.Parse(query.Selector)
	if err != nil {
		return nil, fmt.Errorf("%q is not a label selector: %w", query.Selector, err)
	}
	namespace := r.Namespace
	if query.AllNamespaces {
		namespace = ""
	}
	keys, err := r.Applications(namespace, selector)
	noneHere := len(keys) == 0 && (err == nil || errors.Is(err, apiserver.ErrForbidden))
	if noneHere && namespace != "" && !r.NamespaceGiven {
		namespace = ""
		keys, err = r.Applications(namespace, selector)
	}
	switch {
	case err != nil:
		return nil, Cannot("list Applications", argocd.KindApplication, err)
	case len(keys) == 0 && selector.Empty():
		return nil, fmt.Errorf("there are no Applications %s", Within(namespace))
	case len(keys) == 0:
		return nil, fmt.Errorf("there are no Applications that match %s %s", query.Selector, Within(namespace))
	}
	targets := make([]snapshot.Target, len(keys))
	for i, key := range keys {
		targets[i].Owner = key
	}
	return targets, nil
}

// word resolves NAME, NAMESPACE/NAME or TYPE/NAME.
func (r Resolver) word(word string) (snapshot.Target, error) {
	first, name, slashed := strings.Cut(word, "/")
	if !cluster.ValidName(first) || (slashed && !cluster.ValidName(name)) {
		return snapshot.Target{}, fmt.Errorf("%q is not NAME, NAMESPACE/NAME or TYPE/NAME", word)
	}
	if !slashed {
		return r.byName(argocd.KindApplication, word)
	}
	if r.ApplicationsFirst {
		if app, err := r.byKey(argocd.ApplicationKey(first, name)); err == nil {
			return app, nil
		}
	}
	return r.eitherReading(first, name)
}

// eitherReading resolves first/name, where first may be a namespace or a type. It tries both at once.
func (r Resolver) eitherReading(first, name string) (snapshot.Target, error) {
	var asApp, asObject snapshot.Target
	var appErr, objectErr error
	var kind kinds.Kind
	var isKind bool
	parallel.Do(
		func() { asApp, appErr = r.byKey(argocd.ApplicationKey(first, name)) },
		func() {
			kind, isKind = r.Kinds().Resolve(first)
			if isKind {
				asObject, objectErr = r.object(kind, name)
			}
		},
	)
	bothExist := appErr == nil && isKind && objectErr == nil
	switch {
	case bothExist && (asObject.Owner != asApp.Owner || len(asObject.Via) > 0):
		return asApp, fmt.Errorf("%[1]s/%[2]s is both the Application %[2]s in namespace %[1]s and the %[3]s %[2]s: "+
			"write `-n %[1]s %[2]s` or `%[3]s/%[2]s`", first, name, kind.Kind)
	case appErr == nil:
		return asApp, nil
	case isKind:
		return asObject, objectErr
	case IsMissing(appErr) && len(r.Names(argocd.KindApplication, first)) == 0:
		return asApp, Missing(fmt.Sprintf("%q is neither a type of object nor a namespace with Applications%s", first,
			Suggestion(first, Spellings(r.Kinds()))))
	case IsMissing(appErr):
		return asApp, r.notFound(argocd.KindApplication, first, name)
	}
	return asApp, appErr
}

func (r Resolver) object(kind kinds.Kind, name string) (snapshot.Target, error) {
	if IsArgoKind(kind) {
		return r.byName(kind.Kind, name)
	}
	if !kind.Namespaced {
		return r.Locate(kind, "", name)
	}
	return r.Locate(kind, r.Namespace, name)
}

func (r Resolver) byKey(key object.Key) (snapshot.Target, error) {
	err := r.Exists(key)
	if errors.Is(err, apiserver.ErrNotFound) {
		err = Missing("there is no " + key.String())
	} else if err != nil {
		err = Cannot("read "+key.String(), key.Kind, err)
	}
	return snapshot.Target{Owner: key}, err
}

// byName looks for an Application or ApplicationSet in the namespace and, unless that came from -n, in all the others.
func (r Resolver) byName(kind, name string) (snapshot.Target, error) {
	search := sync.OnceValues(func() ([]object.Key, error) {
		if r.NamespaceGiven {
			return nil, nil
		}
		return r.Search(kind, name)
	})
	go func() { _, _ = search() }() // the call below gets the result
	here, hereErr := r.byKey(object.Key{Group: argocd.Group, Kind: kind, Namespace: r.Namespace, Name: name})
	if _, timedOut := errors.AsType[apiserver.Timeout](hereErr); timedOut {
		return here, hereErr // the search is a list, which may wait longer than this error says
	}
	found, searchErr := search()
	denied := errors.Is(hereErr, apiserver.ErrForbidden)
	switch {
	case r.NamespaceGiven && IsMissing(hereErr):
		return here, r.notFound(kind, r.Namespace, name)
	case r.NamespaceGiven || (!IsMissing(hereErr) && !denied):
		return here, hereErr
	case len(found) == 1:
		return snapshot.Target{Owner: found[0]}, nil
	case len(found) > 1:
		var namespaces []string
		for _, key := range found {
			namespaces = append(namespaces, key.Namespace)
		}
		return here, inSeveral(kind, name, namespaces)
	case errors.Is(searchErr, apiserver.ErrForbidden):
		return here, fmt.Errorf("cannot find the %s %q without its namespace (-n), as searching is %w%s", kind, name,
			searchErr, Suggestion(name, r.Names(kind, "")))
	case searchErr != nil:
		return here, Cannot(fmt.Sprintf("look for the %s %q", kind, name), kind, searchErr)
	}
	return here, r.notFound(kind, "", name)
}

// notFound words the lack of an Application or ApplicationSet, with what the user may have meant.
func (r Resolver) notFound(kind, namespace, name string) error {
	sentence := fmt.Sprintf("there is no %s %q %s", kind, name, Within(namespace))
	if namespace != "" {
		if found, _ := r.Search(kind, name); len(found) > 0 {
			return Missing(fmt.Sprintf("%s, but there is one in namespace %s", sentence, found[0].Namespace))
		}
	}
	if kind == argocd.KindApplication {
		if found, _ := r.Search(argocd.KindApplicationSet, name); len(found) > 0 {
			return Missing(fmt.Sprintf("%s; for the ApplicationSet, write appset/%s", sentence, name))
		}
	}
	return Missing(sentence + Suggestion(name, r.Names(kind, namespace)))
}
