# The kinds whose bundled health check each release adds, changes or drops, from resource_customizations in its source.
# A * stands for any text.
"3.0": [
  apiextensions.k8s.io/CustomResourceDefinition, argoproj.io/ApplicationSet, numaplane.numaproj.io/ISBServiceRollout,
  numaplane.numaproj.io/MonoVertexRollout, numaplane.numaproj.io/NumaflowControllerRollout,
  numaplane.numaproj.io/PipelineRollout, operators.coreos.com/Subscription, serving.kserve.io/InferenceService
  ]
"3.1": [
  "*.crossplane.io/*", "*.upbound.io/*", cluster.x-k8s.io/MachinePool, core.spinkube.dev/SpinApp,
  gateway.networking.k8s.io/GRPCRoute, gateway.networking.k8s.io/Gateway, gateway.networking.k8s.io/HTTPRoute,
  grafana.integreatly.org/GrafanaDashboard, grafana.integreatly.org/GrafanaFolder, karpenter.k8s.aws/EC2NodeClass,
  karpenter.sh/NodePool, keda.sh/ScaledObject, kyverno.io/Policy, logstash.k8s.elastic.co/Logstash,
  numaflow.numaproj.io/MonoVertex, numaflow.numaproj.io/Pipeline, numaflow.numaproj.io/Vertex,
  numaplane.numaproj.io/MonoVertexRollout, numaplane.numaproj.io/PipelineRollout, ocs.openshift.io/StorageCluster,
  opentelemetry.io/OpenTelemetryCollector, postgresql.cnpg.io/Cluster, projectcontour.io/HTTPProxy,
  rabbitmq.com/Binding, rabbitmq.com/Exchange, rabbitmq.com/Permission, rabbitmq.com/Policy, rabbitmq.com/Queue,
  rabbitmq.com/Shovel, rabbitmq.com/User, rabbitmq.com/Vhost
  ]
"3.2": [
  apps.3scale.net/APIManager, argoproj.io/ApplicationSet, batch/CronJob, capabilities.3scale.net/ActiveDoc,
  capabilities.3scale.net/Application, capabilities.3scale.net/ApplicationAuth, capabilities.3scale.net/Backend,
  capabilities.3scale.net/CustomPolicyDefinition, capabilities.3scale.net/DeveloperAccount,
  capabilities.3scale.net/DeveloperUser, capabilities.3scale.net/OpenAPI, capabilities.3scale.net/Product,
  capabilities.3scale.net/ProxyConfigPromote, capabilities.3scale.net/Tenant,
  clickhouse-keeper.altinity.com/ClickHouseKeeperInstallation, clickhouse.altinity.com/ClickHouseInstallation,
  coralogix.com/Alert, coralogix.com/RecordingRuleGroupSet, datadoghq.com/DatadogMetric, game.kruise.io/GameServer,
  game.kruise.io/GameServerSet, policy.open-cluster-management.io/Policy, projectcontour.io/ExtensionService,
  projectcontour.io/HTTPProxy, promoter.argoproj.io/ArgoCDCommitStatus, promoter.argoproj.io/ChangeTransferPolicy,
  promoter.argoproj.io/CommitStatus, promoter.argoproj.io/PromotionStrategy, promoter.argoproj.io/PullRequest
  ]
"3.3": [
  "*.cnrm.cloud.google.com/*", "*.crossplane.io/*", "*.upbound.io/*", ceph.rook.io/CephCluster,
  ceph.rook.io/CephObjectStore, cloudfunctions.cnrm.cloud.google.com/CloudFunctionsFunction,
  cloudscheduler.cnrm.cloud.google.com/CloudSchedulerJob, compute.cnrm.cloud.google.com/ComputeDisk,
  grafana-org-operator.kubitus-project.gitlab.io/*, iam.cnrm.cloud.google.com/IAMPartialPolicy,
  iam.cnrm.cloud.google.com/IAMPolicy, iam.cnrm.cloud.google.com/IAMPolicyMember,
  iam.cnrm.cloud.google.com/IAMServiceAccount, keda.sh/ScaledJob, objectbucket.io/ObjectBucketClaim,
  opentelemetry.io/OpenTelemetryCollector, postgresql.cnpg.io/Cluster, promoter.argoproj.io/PromotionStrategy,
  pubsub.cnrm.cloud.google.com/PubSubSubscription, pubsub.cnrm.cloud.google.com/PubSubTopic,
  resourcemanager.cnrm.cloud.google.com/Project, services.cloud.sap.com/ServiceBinding,
  services.cloud.sap.com/ServiceInstance, sql.cnrm.cloud.google.com/SQLDatabase,
  sql.cnrm.cloud.google.com/SQLInstance, storage.cnrm.cloud.google.com/StorageBucket,
  storage.cnrm.cloud.google.com/StorageBucketAccessControl,
  storage.cnrm.cloud.google.com/StorageDefaultObjectAccessControl
  ]
"3.4": [
  nmstate.io/NodeNetworkConfigurationPolicy, numaflow.numaproj.io/InterStepBufferService,
  numaflow.numaproj.io/MonoVertex, numaflow.numaproj.io/Pipeline, opentelemetry.io/OpenTelemetryCollector,
  projectcontour.io/HTTPProxy, rabbitmq.com/RabbitmqCluster
  ]
"3.5": [
  apiextensions.k8s.io/CustomResourceDefinition, core.gardener.cloud/Shoot,
  gateway.networking.k8s.io/BackendTLSPolicy, gateway.networking.k8s.io/GatewayClass, karpenter.sh/NodeClaim,
  operator.victoriametrics.com/*, operators.coreos.com/Subscription, promoter.argoproj.io/ArgoCDCommitStatus,
  promoter.argoproj.io/ChangeTransferPolicy, promoter.argoproj.io/ClusterScmProvider,
  promoter.argoproj.io/CommitStatus, promoter.argoproj.io/GitCommitStatus, promoter.argoproj.io/GitRepository,
  promoter.argoproj.io/PromotionStrategy, promoter.argoproj.io/PullRequest, promoter.argoproj.io/ScmProvider,
  promoter.argoproj.io/TimedCommitStatus, promoter.argoproj.io/WebRequestCommitStatus
  ]
"3.6": [
  "*.services.k8s.aws/*", cluster.x-k8s.io/Cluster, controlplane.cluster.x-k8s.io/AWSManagedControlPlane,
  microgateway.airlock.com/*, pulumi.com/Stack, work.karmada.io/ResourceBinding
  ]
