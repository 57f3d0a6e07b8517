package apply

import (
	"cmp"
	"errors"

	gescheme "github.com/argoproj/gitops-engine/pkg/utils/kube/scheme"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	k8sfields "k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/csaupgrade"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v4/typed"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/syncoptions"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
)

// serverSide returns the live object under a forced server-side apply. kubectl applies a second time if client-side
// apply still owns fields, to take those over.
func (r Request) serverSide() (object.Object, error) {
	if refusal := r.refusedServerSide(); refusal != nil {
		return nil, refusal
	}
	live := r.Live
	if live == nil {
		live = object.Object{"apiVersion": r.Target["apiVersion"], "kind": r.Target["kind"]}
	}
	migrating := sets.New[string]()
	if r.Version.Has(argocd.MigratesClientSideApply) && !r.Options.Has(syncoptions.NoMigration) {
		migrating.Insert(cmp.Or(r.MigrationManager, "kubectl-client-side-apply"))
	}
	gvk := r.Target.GVK()
	types := unstructuredTypes{gescheme.ResolveParseableType(gvk, kinds.Parser(gvk, r.Schema))}
	manager, err := k8sfields.NewDefaultCRDFieldManager(types, types, types, types, gvk, gvk.GroupVersion(), "", nil)
	if err != nil {
		return nil, err
	}
	first, err := r.applyOnce(manager, live, migrating)
	if err != nil {
		return nil, err
	}
	migrating = lastAppliedOwners(first)
	if len(migrating) == 0 {
		return first, nil
	}

	// The first apply must be valid by itself, before the second drops what client-side apply left.
	stored, err := r.store(first)
	if err != nil {
		return nil, err
	}
	second, err := r.applyOnce(manager, stored, migrating)
	if err == nil {
		_, err = r.store(second)
	}
	if _, refused := errors.AsType[*Refusal](err); refused {
		return first, nil // kubectl only warns when the second apply fails
	}
	return second, err
}

// applyOnce hands the fields of the migrating managers to Argo CD, and then merges the manifest into the live object.
func (r Request) applyOnce(
	manager *k8sfields.FieldManager, live object.Object, migrating sets.Set[string],
) (object.Object, error) {
	// A status may have fields that are newer than the schemas here, and an apply does not change it.
	target := r.Target.Clone()
	delete(target, "status")
	live = live.Clone()
	delete(live, "status")

	if err := csaupgrade.UpgradeManagedFields(live.Unstructured(), migrating, Manager); err != nil {
		return nil, err
	}
	merged, err := manager.Apply(live.Unstructured(), target.Unstructured(), Manager, true)
	if err != nil {
		return nil, errors.New("it has a field that the schema known here lacks") // not wrapped: err quotes values
	}
	applied := object.Object(merged.(*unstructured.Unstructured).Object)
	if refusal := r.forbiddenNull(applied); refusal != nil {
		return nil, refusal
	}
	return applied, nil
}

// refusedServerSide finds what makes a server-side apply fail before anything is merged.
func (r Request) refusedServerSide() *Refusal {
	_, err := kinds.Decode(r.Target, r.Schema)
	unknown := r.droppedBySchema()
	switch {
	case r.Options.Has(syncoptions.Force) && !r.Version.Has(argocd.DropsForceUnderSSA):
		return &Refusal{Reason: ForceWithServerSide}
	case r.Target.Map("metadata")["managedFields"] != nil:
		return &Refusal{Reason: ServerOwned, Path: object.At("metadata", "managedFields")}
	case unknown != nil:
		return &Refusal{Reason: UnknownField, Path: unknown}
	case err != nil:
		return wrongType(r.Target)
	}
	return cmp.Or(firstDuplicate(true, r.Target), missingMergeKey(r.Target))
}

// droppedBySchema returns the first field of the manifest that its CRD's schema lacks, or nil.
func (r Request) droppedBySchema() (unknown object.Path) {
	if r.Schema == nil {
		return nil
	}
	object.Walk(r.Target, func(path object.Path, _ any) {
		if _, dropped := r.Schema.At(path); dropped && unknown == nil && path[0].Name != "metadata" {
			unknown = path
		}
	})
	return unknown
}

// forbiddenNull refuses a null in a custom resource whose schema does not allow it. Other writes drop such a null, but
// server-side apply keeps it, and validation then fails.
func (r Request) forbiddenNull(applied object.Object) (refusal *Refusal) {
	if r.Schema == nil {
		return nil
	}
	object.Walk(applied, func(path object.Path, value any) {
		if value != nil || refusal != nil || path[0].Name == "metadata" {
			return
		}
		field, _ := r.Schema.At(path)
		hasType := field != nil && field.Type != ""
		if hasType && !field.Nullable && field.Default == nil {
			refusal = &Refusal{Reason: WrongType, Path: path}
		}
	})
	return refusal
}

// lastAppliedOwners returns the managers that own the last-applied annotation. kubectl hands their fields to Argo CD,
// in every release and whatever the sync options.
// Mirrors migrateToSSAIfNecessary in k8s.io/kubectl/pkg/cmd/apply/apply.go.
func lastAppliedOwners(live object.Object) sets.Set[string] {
	managers := sets.New[string]()
	record := fieldpath.NewSet(fieldpath.MakePathOrDie("metadata", "annotations", object.LastApplied))
	for _, entry := range csaupgrade.FindFieldsOwners(live.Unstructured().GetManagedFields(),
		metav1.ManagedFieldsOperationUpdate, record) {
		managers.Insert(entry.Manager)
	}
	return managers
}

// unstructuredTypes implements the converter, defaulter and creator that a field manager needs. It serves one version
// of one kind, so it converts nothing.
type unstructuredTypes struct{ schema *typed.ParseableType }

func (t unstructuredTypes) ObjectToTyped(
	o runtime.Object, options ...typed.ValidationOptions,
) (*typed.TypedValue, error) {
	return t.schema.FromUnstructured(o.(*unstructured.Unstructured).Object, options...)
}

func (unstructuredTypes) TypedToObject(value *typed.TypedValue) (runtime.Object, error) {
	fields, _ := value.AsValue().Unstructured().(map[string]any)
	return &unstructured.Unstructured{Object: fields}, nil
}

func (unstructuredTypes) ConvertToVersion(o runtime.Object, _ runtime.GroupVersioner) (runtime.Object, error) {
	return o, nil
}

func (unstructuredTypes) Convert(_, _, _ any) error { return errors.ErrUnsupported }

func (unstructuredTypes) ConvertFieldLabel(schema.GroupVersionKind, string, string) (string, string, error) {
	return "", "", errors.ErrUnsupported
}

func (unstructuredTypes) Default(runtime.Object) {}

func (unstructuredTypes) New(gvk schema.GroupVersionKind) (runtime.Object, error) {
	fresh := &unstructured.Unstructured{}
	fresh.SetGroupVersionKind(gvk)
	return fresh, nil
}
