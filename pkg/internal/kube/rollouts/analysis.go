package rollouts

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
)

// The phases in which a metric or an AnalysisRun stops a release.
const (
	// Failed is a measurement outside its limits.
	Failed = "Failed"
	// Errored is a query that could not run.
	Errored = "Error"
	// Inconclusive meets neither the success nor the failure condition.
	Inconclusive = "Inconclusive"
)

// Verdict is the metric by which an AnalysisRun has stopped a release.
type Verdict struct {
	Run    object.Key
	Metric string
	Phase  string
	// Value is the last measurement in that phase. Message is the provider's error.
	Value, Message string
	// Success and Failure are the metric's conditions. Either may be empty.
	Success, Failure string
	// When is the place of the analysis in the release, such as "at step 2".
	When string
}

// analysisRun is the part of an AnalysisRun that holds no query, argument or credential.
type analysisRun struct {
	Spec struct {
		Metrics []struct {
			Name             string `json:"name"`
			SuccessCondition string `json:"successCondition,omitempty"`
			FailureCondition string `json:"failureCondition,omitempty"`
		} `json:"metrics,omitempty"`
	} `json:"spec"`
	Status struct {
		Phase         string         `json:"phase,omitempty"`
		Message       string         `json:"message,omitempty"`
		MetricResults []metricResult `json:"metricResults,omitempty"`
	} `json:"status"`
}

type metricResult struct {
	Name         string        `json:"name"`
	Phase        string        `json:"phase"`
	Message      string        `json:"message,omitempty"`
	DryRun       bool          `json:"dryRun,omitempty"`
	Measurements []measurement `json:"measurements,omitempty"`
}

type measurement struct {
	Phase   string `json:"phase"`
	Value   string `json:"value,omitempty"`
	Message string `json:"message,omitempty"`
}

// Results returns the spec and the status of an AnalysisRun, with only what VerdictOf needs.
func Results(live object.Object) (spec, status any) {
	var run analysisRun
	_ = object.Into(live, &run) // a run that is malformed has no results
	return object.Plain(run.Spec), object.Plain(run.Status)
}

// VerdictOf returns what stopped a release in an AnalysisRun of its pod template, or nil if nothing did.
func VerdictOf(live object.Object, hash string) *Verdict {
	var run analysisRun
	labels := live.Map("metadata", "labels")
	if object.Into(live, &run) != nil || labels.Text(HashLabel) != hash ||
		!slices.Contains([]string{Failed, Errored, Inconclusive}, run.Status.Phase) {
		return nil
	}
	v := &Verdict{Run: live.Key(), Phase: run.Status.Phase, Message: run.Status.Message, When: placeOf(labels)}
	at := slices.IndexFunc(run.Status.MetricResults, func(r metricResult) bool {
		return r.Phase == v.Phase && !r.DryRun
	})
	if at < 0 {
		return v
	}
	result := run.Status.MetricResults[at]
	v.Metric = result.Name
	v.Message = result.Message
	for _, measured := range result.Measurements {
		if measured.Phase == v.Phase {
			v.Value = measured.Value
			v.Message = cmp.Or(measured.Message, result.Message)
		}
	}
	for _, metric := range run.Spec.Metrics {
		if metric.Name == v.Metric {
			v.Success = metric.SuccessCondition
			v.Failure = metric.FailureCondition
		}
	}
	return v
}

func placeOf(labels object.Object) string {
	if index, err := strconv.Atoi(labels.Text("step-index")); err == nil {
		return fmt.Sprint("at step ", index+1)
	}
	switch labels.Text("rollout-type") {
	case "PrePromotion":
		return "before promotion"
	case "PostPromotion":
		return "after promotion"
	}
	return "in its background analysis"
}

// threshold matches a condition that compares the result with one number.
var threshold = regexp.MustCompile(`^\s*(?:result(?:\[0\])?|asFloat\(result\))\s*[<>]=?\s*([-0-9.]+)\s*$`)

// String says what the metric showed, as a clause.
func (v *Verdict) String() string {
	switch {
	case v.Metric == "":
		return fmt.Sprintf("%s ended as %s: %s", v.Run, v.Phase, phrase.Clip(v.Message, 200))
	case v.Phase == Errored:
		return fmt.Sprintf("the query of %s could not run: %s", v.Metric, phrase.Clip(v.Message, 200))
	case v.Value == "":
		return fmt.Sprintf("%s ended as %s", v.Metric, v.Phase)
	}
	measured := v.Metric + " measured " + phrase.Clip(v.Value, 60)
	condition := cmp.Or(v.Failure, v.Success)
	limit := threshold.FindStringSubmatch(condition)
	switch {
	case v.Phase == Inconclusive:
		return measured + ", which meets neither its success nor its failure condition"
	case limit != nil:
		return measured + " against a limit of " + limit[1]
	case v.Failure != "":
		return measured + ", and fails when " + condition
	}
	return measured + ", and passes only when " + condition
}

// PathIn returns where an analysis template has the part of the metric that decided, or nil if it lacks the metric.
func (v *Verdict) PathIn(template object.Object) object.Path {
	field := "successCondition"
	if v.Phase == Errored {
		field = "provider"
	} else if v.Failure != "" {
		field = "failureCondition"
	}
	for i, metric := range template.List("spec", "metrics") {
		if object.Identifies(map[string]any{"name": v.Metric}, metric) {
			return object.At("spec", "metrics").Item(i).Child(field).Within(template)
		}
	}
	return nil
}

// Templates lists the analysis templates that a Rollout names anywhere in its strategy.
func Templates(rollout object.Object) (keys []object.Key) {
	strategy := rollout.Map("spec", "strategy")
	object.Walk(strategy, func(path object.Path, value any) {
		name, _ := value.(string)
		if path.Last() != "templateName" {
			return
		}
		key := object.Key{Group: kinds.Rollout.Group, Kind: "ClusterAnalysisTemplate", Name: name}
		if strategy.ValueAt(path.Parent().Child("clusterScope")).Data != true {
			key.Kind = "AnalysisTemplate"
			key.Namespace = rollout.Key().Namespace
		}
		keys = append(keys, key)
	})
	return keys
}
