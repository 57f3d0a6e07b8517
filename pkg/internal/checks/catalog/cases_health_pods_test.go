package catalog_test

import (
	"fmt"
	"time"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/testutil"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

const (
	readiness = "readinessProbe: {httpGet: {path: /ready, port: 8080}}"
	notReady  = "Readiness probe failed: HTTP probe failed with statuscode: 503"
)

var podCases = []healthCase{
	{code: "health-image-pull", name: "fifty pods", scene: ailing(testutil.Deployment, "Degraded", func(s *scene) {
		s.Release("api-1")
		for i := range 50 {
			s.Pod(fmt.Sprint("api-", i), waiting([]string{"ErrImagePull", "ImagePullBackOff"}[i%2], backingOff))
		}
	}), says: says("image api:1", "50 pods", "/containers/0/image", "nothing serves")},
	{code: "health-image-pull", name: "refused", scene: inPod("", waiting("ImagePullBackOff", backingOff),
		"Failed",
		`Failed to pull image "api:1": pull access denied, repository does not exist or may require authorization`,
		"FailedToRetrieveImagePullSecret",
		"Unable to retrieve some image pull secrets (hub); attempting to pull the image may not succeed."),
		says: says("registry docker.io refuses the pull", "image pull secret hub")},
	{code: "health-image-pull", name: "a release, under self-heal",
		scene: then(released(waiting("ImagePullBackOff", backingOff)), func(s *scene) {
			s.Patch(s.App.Key, "spec: {syncPolicy: {automated: {selfHeal: true}}}")
			s.App.Status.History = []argocd.RevisionHistory{{RevisionSet: argocd.RevisionSet{Revision: "bad"},
				DeployStartedAt: testutil.Now.Add(-time.Minute), DeployedAt: testutil.Now.Add(-time.Minute)},
				{
					RevisionSet: argocd.RevisionSet{Revision: "r1"}, DeployStartedAt: testutil.Now,
					DeployedAt: testutil.Now,
				}}
		}), says: says("api-1 has 2 pods", `revision bad changed .containers[api].image from "api:0"`,
			"would not last")},
	{code: "health-image-pull", name: "an edit",
		scene: then(released(waiting("ImagePullBackOff", backingOff)), func(s *scene) {
			s.Edit("kubectl-set", "/spec/template/spec/containers/0/image", "api:1").
				Commit("/spec/template/spec/containers/0/image", "api:0")
		}), says: says("`kubectl set`", "not in Git", "!back in Git")},
	{code: "health-image-pull", name: "of a ReplicaSet that is being replaced",
		scene: ailing(testutil.Deployment, "Progressing", func(s *scene) {
			s.Release("api-1").Pod("api-1-a", waiting("ImagePullBackOff", backingOff)).Release("api-2").
				Pod("api-2-a", waiting("ContainerCreating", ""))
		})},
	{code: "health-image-pull", name: "under an operator", scene: ailing(testutil.Route, "Progressing", func(s *scene) {
		s.Under(`{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: api, image: "api:1"}]}}`,
			"status: "+waiting("ImagePullBackOff", backingOff))
	}, `spec: {image: "api:1"}`), says: says("of Route prod/api", "Path:/spec/image")},
	{code: "health-image-pull", name: "in the tree alone",
		scene: ailing(testutil.Deployment, "Degraded", func(s *scene) {
			s.Snapshot.Clusters[0].Dependents = nil
			s.App.Tree = []snapshot.Node{{Key: object.Key{Kind: "Pod", Name: "a"}, Owner: s.Last().
				Key, Reason: "Init:ImagePullBackOff",
				Health: argocd.Health{Message: backingOff}}}
		}), says: says("image api:1", "resource tree")},
	{code: "health-image-pull", name: "holding a RollingSync",
		scene: then(inPod("", waiting("ErrImagePull", "")), func(s *scene) {
			s.Install.Params[argocd.ParamProgressiveSyncs] = "true"
			s.AddSet(
				`{spec: {strategy: {type: RollingSync, rollingSync: {steps: [{}, {}]}}}, status: {applicationStatus: [
  {application: api, step: "1", status: Progressing}, {application: api-prod, step: "2", status: Waiting}]}}`)
		}), says: says("step 1 of the RollingSync of apps, so api-prod is not synced")},

	{code: "health-missing-reference", name: "a near miss",
		scene: then(inPod("envFrom: [{configMapRef: {name: setings}}]",
			waiting("CreateContainerConfigError", `configmap "setings" not found`)), func(s *scene) {
			s.Deploy(testutil.ConfigMap)
		}),
		says: says("ConfigMap setings does not exist", "did you mean settings?", "/envFrom/0/configMapRef/name")},
	{code: "health-missing-reference", name: "in a later wave", scene: then(inPod("",
		waiting("CreateContainerConfigError", `configmap "settings" not found`)), func(s *scene) {
		s.Deploy(testutil.ConfigMap).DeleteLive().LastStatus().SyncWave = 1
	}), says: says("Git has it in wave 1")},
	{code: "health-missing-reference", name: "a key",
		scene: inPod("env: [{name: DSN, valueFrom: {secretKeyRef: {name: db, key: url}}}]",
			waiting("CreateContainerConfigError", "couldn't find key url in Secret prod/db")),
		says: says("Secret db has no key url", "/secretKeyRef/key")},
	{code: "health-missing-reference", name: "a volume", scene: inPod("", waiting("ContainerCreating", ""),
		"FailedMount", `MountVolume.SetUp failed for volume "tls" : secret "tls" not found`),
		says: says("Secret tls does not exist")},
	{code: "health-missing-reference", name: "a volume that has mounted since", scene: inPod("", "{phase: Running}",
		"FailedMount", `MountVolume.SetUp failed for volume "tls" : secret "tls" not found`)},
	{code: "health-missing-reference", name: "a service account", scene: refused(
		`pods "api-1-" is forbidden: error looking up service account prod/api: serviceaccount "api" not found`),
		says: says("cannot be created: ServiceAccount api does not exist")},
	{code: "health-missing-reference", name: "a claim", scene: inPod("", unplaced(
		`0/1 nodes are available: persistentvolumeclaim "data" not found. preemption: 0/1 nodes are available`)),
		says: says("PersistentVolumeClaim data does not exist")},

	{code: "health-crash-loop", name: "an exit code",
		scene: inPod("", container(crashed+"{exitCode: 127}}"), "Unhealthy", "Liveness probe failed: refused"),
		says: says("code 127 (its command is not found)",
			"kubectl logs --previous api-1-a -c api -n prod --context lab")},
	{code: "health-crash-loop", name: "an init container",
		scene: ailing(testutil.Deployment, "Progressing", func(s *scene) {
			s.Pod("a", "{initContainerStatuses: [{name: setup, "+crashed+
				"{exitCode: 2}}}], containerStatuses: [{name: api, state: {waiting: {reason: PodInitializing}}}]}")
		}, "spec: {template: {spec: {initContainers: [{name: setup}]}}}"),
		says: says("container setup", "/initContainers/0")},
	{code: "health-crash-loop", name: "one restart", severity: report.Info, scene: inPod("",
		container("restartCount: 1, state: {running: {startedAt: "+justNow+
			"}}, lastState: {terminated: {exitCode: 1}}")), says: says("has exited")},
	{code: "health-crash-loop", name: "no such program", scene: inPod("", container(crashed+
		`{exitCode: 128, reason: StartError, message: 'exec: "srve": executable file not found in $PATH'}}`)),
		says: says("cannot be started", "srve")},
	{code: "health-crash-loop", name: "a masked variable",
		scene: ailing(testutil.Deployment, "Degraded", func(s *scene) {
			s.Release("api-1", fmt.Sprintf(apiWith, "env: [{name: MODE, value: REDACTED-1}]")).
				Release("api-2", fmt.Sprintf(apiWith, "env: [{name: MODE, value: REDACTED-2}]")).
				Pod("a", container(crashed+"{exitCode: 1}}"))
		}, fmt.Sprintf(apiWith, "env: [{name: MODE, value: two}]")),
		says: says("changed .containers[api].env[MODE].value", "!REDACTED", "!back in Git",
			"rollout undo deployment/api --to-revision=1")},
	{code: "health-crash-loop", name: "long after a rollout",
		scene: then(released(container(crashed+"{exitCode: 1}}")), func(s *scene) {
			s.Live(`status: {conditions: [{type: Progressing, status: "True", reason: NewReplicaSetAvailable}]}`)
			nodes := s.Snapshot.Clusters[0].Dependents[0].Nodes
			nodes[0].Object["status"], nodes[0].Created, nodes[1].Created = nil, time.Time{},
				testutil.Now.Add(-48*time.Hour)
		}), says: says("has not changed since", "!back in Git", "!rollout undo")},
	{code: "health-crash-loop", name: "a StatefulSet's stale pod",
		scene: ailing(testutil.Deployment, "Progressing", func(s *scene) {
			s.Live("status: {updateRevision: api-new}").
				Under(`{apiVersion: v1, kind: Pod, spec: {containers: [{name: api}]},
  metadata: {name: api-0, labels: {controller-revision-hash: api-old}}}`,
					"status: "+container(crashed+"{exitCode: 1}}"))
		}, "kind: StatefulSet"), says: says("earlier template")},
	{code: "health-crash-loop", name: "an evicted pod", scene: inPod("",
		"{phase: Failed, reason: Evicted, containerStatuses: [{name: api, restartCount: 3, state: {terminated: "+
			"{exitCode: 137}}}]}")},

	{code: "health-out-of-memory", name: "at its limit", scene: inPod("resources: {limits: {memory: 64Mi}}",
		container(crashed+"{exitCode: 137, reason: OOMKilled}}")),
		says: says("limit of 64Mi", "/resources/limits/memory", "--previous")},
	{
		code: "health-out-of-memory", name: "with none",
		scene: inPod("", container(crashed+"{exitCode: 137, reason: OOMKilled}}")), says: says("no limit"),
	},
	{code: "health-out-of-memory", name: "long ago", scene: inPod("",
		container("restartCount: 1, state: {running: {startedAt: "+longAgo+
			"}}, lastState: {terminated: {exitCode: 137, reason: OOMKilled}}"))},

	{code: "health-probe-fails", name: "readiness",
		scene: inPod(readiness, container("state: {running: {startedAt: "+longAgo+"}}"), "Unhealthy", notReady),
		says: says("readiness probe: HTTP probe failed with statuscode: 503", "/ready on port 8080", "/readinessProbe",
			"!--previous")},
	{code: "health-probe-fails", name: "while it starts", severity: report.Info,
		scene: inPod(readiness, container("state: {running: {startedAt: "+justNow+"}}"), "Unhealthy", notReady),
		says:  says("no fault until")},
	{code: "health-probe-fails", name: "liveness",
		scene: inPod("livenessProbe: {tcpSocket: {port: 80}}", container(crashed+"{exitCode: 137}}"),
			"Unhealthy", "Liveness probe failed: dial tcp 10.0.0.1:80: connect: connection refused"),
		says: says("liveness probe, and so is restarted")},

	{code: "health-unschedulable", name: "no room", scene: inPod("resources: {requests: {cpu: 64}}", unplaced(
		"0/3 nodes are available: 3 Insufficient cpu. preemption: 0/3 nodes are available: 3 No preemption victims "+
			"found for incoming pod.")),
		says: says("3 Insufficient cpu", `{"cpu":64}`, "!preemption")},
	{code: "health-unschedulable", name: "a node is coming", severity: report.Info,
		scene: inPod("", unplaced("0/3 nodes are available: 3 Insufficient cpu."), "TriggeredScaleUp",
			"pod triggered scale-up"), says: says("no fault until")},

	{code: "health-quota", name: "a quota", scene: refused(
		`pods "api-1-x" is forbidden: exceeded quota: team, requested: pods=1, used: pods=2, limited: pods=2`),
		says: says("ResourceQuota team refuses", "limited: pods=2", "/spec/replicas")},
	{code: "health-quota", name: "Pod Security, of a Job", scene: ailing(jobDoc, "Progressing", func(s *scene) {
		s.Event("FailedCreate",
			`Error creating: pods "migrate-x" is forbidden: `+
				`violates PodSecurity "restricted:latest": runAsNonRoot != true`)
	}), says: says(`PodSecurity "restricted:latest" refuses`, "runAsNonRoot")},
	{code: "health-quota", name: "that has let the pod in since", scene: ailing(jobDoc, "Progressing", func(s *scene) {
		s.Event("FailedCreate", `Error creating: pods "migrate-x" is forbidden: exceeded quota: team`).
			Pod("a", "{phase: Running}")
	})},

	{code: "health-volume-pending", name: "under a pod",
		scene: then(inPod("", unplaced("0/1 nodes are available: pod has unbound immediate PersistentVolumeClaims.")),
			func(s *scene) {
				s.Under(claimDoc).Event("ProvisioningFailed", `storageclass.storage.k8s.io "fast" not found`)
			}),
		says: says("which Deployment prod/api needs", "StorageClass fast does not exist")},
	{
		code: "health-unexplained", name: "a rollout under way",
		scene: inPod(readiness, waiting("ContainerCreating", "")),
	},
	{code: "health-unexplained", name: "past its deadline", scene: then(inPod("", waiting("ContainerCreating", ""),
		"FailedCreatePodSandBox", "failed to assign an IP address to container"), func(s *scene) {
		s.Ail("Degraded", "exceeded its progress deadline")
	}),
		says: says("progress deadline", "failed to assign an IP address")},
}
