# What TestDifferential draws its objects from. A key that ends in ? may be left out, null or empty. oneOf is one of
# its values, and someOf a list of some of them. NAME is the object's name, and GROUP that of the custom kind.
parts:
  - &text {oneOf: [one, two, three]}
  - &texts {"a?": *text, "b?": *text, "example.com/c?": {oneOf: [one, two, ""]}}
  - &bytes {oneOf: [b25l, dHdv, dGhyZWU=]}
  - &flag {oneOf: [true, false]}
  - &count {oneOf: [0, 1, 2, 3]}
  - &metadata {name: NAME, "labels?": *texts, "annotations?": *texts}
  - &probe
    oneOf:
      - {httpGet: {port: {oneOf: [80, http]}, "path?": /ready}, "periodSeconds?": {oneOf: [0, 5, 10]}}
      - {tcpSocket: {port: 80}, "failureThreshold?": *count}
  - &container
    image: {oneOf: ["api:1", "api:2", "api:latest"]}
    imagePullPolicy?: {oneOf: [Always, IfNotPresent]}
    args?: {someOf: [--one, --two, --three]}
    env?:
      someOf:
        - {name: A, "value?": *text}
        - {name: B, value: {oneOf: [one, ""]}}
        - oneOf:
            - {name: C, value: *text}
            - {name: C, value: *text}
            - {name: C, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
    envFrom?: {someOf: [{configMapRef: {name: *text, "optional?": *flag}}, {secretRef: {name: *text}}]}
    ports?:
      someOf:
        - {containerPort: 80, "name?": http, "protocol?": TCP}
        - {containerPort: {oneOf: [53, 5353]}, "protocol?": UDP}
    resources?:
      requests?: {"cpu?": {oneOf: [100m, 0.5, "1", 1000m]}, "memory?": {oneOf: [64Mi, 1024Mi, 0.5Gi]}}
      limits?: {"cpu?": {oneOf: [1, 2000m, 750m]}, "memory?": 1Gi}
    readinessProbe?: *probe
    securityContext?: {"runAsUser?": *count, "readOnlyRootFilesystem?": *flag}
  - &pod
    containers:
      - <<: *container
        name: api
        volumeMounts?: [{name: scratch, mountPath: {oneOf: [/a, /b]}, "readOnly?": *flag}]
    initContainers?: {someOf: [{name: first, image: "init:1", "command?": [*text]}, {name: second, image: *text}]}
    volumes:
      - oneOf:
          - {name: scratch, emptyDir: {"medium?": Memory}}
          - {name: scratch, configMap: {name: *text, "defaultMode?": 256}}
          - {name: scratch, secret: {secretName: *text}}
    nodeSelector?: *texts
    serviceAccountName?: *text
    hostNetwork?: false
    terminationGracePeriodSeconds?: {oneOf: [0, 30, 60]}
    imagePullSecrets?: {someOf: [{name: one}, {name: two}]}
    tolerations?: {someOf: [{key: one, operator: Exists}, {key: two, value: *text, "effect?": NoSchedule}]}
  - &podMetadata {labels: {<<: *texts, app: NAME, tier: web}, "annotations?": *texts}
  - &template {metadata: *podMetadata, spec: *pod}
  - &selector {matchLabels: {oneOf: [{app: NAME}, {app: NAME}, {app: NAME, tier: web}]}}
  - &jobTemplate {"metadata?": {"labels?": *texts}, spec: {<<: *pod, restartPolicy: {oneOf: [Never, OnFailure]}}}
  - &ports
    someOf:
      - {name: http, port: {oneOf: [80, 80, 8080]}, "targetPort?": {oneOf: [80, http]}, "protocol?": TCP}
      - {name: {oneOf: [metrics, stats]}, port: 9090, "appProtocol?": http}
      - {name: dns, port: 53, protocol: {oneOf: [UDP, TCP]}}
  - &service {ports: *ports, "selector?": *texts, "sessionAffinity?": {oneOf: [None, ClientIP]},
              "publishNotReadyAddresses?": *flag}
  - &claim {accessModes: [{oneOf: [ReadWriteOnce, ReadWriteOnce, ReadWriteMany]}],
            resources: {requests: {storage: {oneOf: [1Gi, 1024Mi, 2Gi]}}}, "storageClassName?": *text}

shapes:
  - resource: configmaps
    object:
      apiVersion: v1
      kind: ConfigMap
      metadata: *metadata
      data?: {"a?": *text, "b?": *text, "c.txt?": {oneOf: ["", "one\ntwo\n"]}}
      binaryData?: {"d?": *bytes}
      immutable?: {oneOf: [false, false, false, true]}
  - resource: secrets
    object:
      apiVersion: v1
      kind: Secret
      metadata: *metadata
      type?: {oneOf: [Opaque, Opaque, Opaque, example.com/other]}
      data?: {"a?": *bytes, "b?": *bytes}
      stringData?: {"b?": *text, "c?": *text}
  - resource: services
    object:
      apiVersion: v1
      kind: Service
      metadata: *metadata
      spec:
        oneOf:
          - {<<: *service, "type?": ClusterIP, "internalTrafficPolicy?": {oneOf: [Cluster, Local]}}
          - {<<: *service, "clusterIP?": None}
          - {<<: *service, type: {oneOf: [NodePort, LoadBalancer]}, "externalTrafficPolicy?": {oneOf: [Cluster, Local]}}
          - {<<: *service, type: {oneOf: [ClusterIP, NodePort]}}
          - {type: ExternalName, externalName: db.example.com}
  - resource: deployments
    object:
      apiVersion: apps/v1
      kind: Deployment
      metadata: *metadata
      spec:
        replicas?: *count
        selector: *selector
        template: *template
        minReadySeconds?: *count
        paused?: *flag
        strategy?:
          oneOf:
            - {type: Recreate}
            - {"type?": RollingUpdate, "rollingUpdate?": {"maxSurge?": {oneOf: [1, 50%]}, "maxUnavailable?": *count}}
  - resource: statefulsets
    object:
      apiVersion: apps/v1
      kind: StatefulSet
      metadata: *metadata
      spec:
        replicas?: *count
        serviceName: NAME
        selector: *selector
        template: *template
        updateStrategy?: {oneOf: [{type: OnDelete}, {"type?": RollingUpdate, "rollingUpdate?": {partition: *count}}]}
        volumeClaimTemplates?: [{metadata: {name: data}, spec: *claim}]
  - resource: daemonsets
    object:
      apiVersion: apps/v1
      kind: DaemonSet
      metadata: *metadata
      spec: {selector: *selector, template: *template, "updateStrategy?": {type: {oneOf: [OnDelete, RollingUpdate]}}}
  - resource: jobs
    object:
      apiVersion: batch/v1
      kind: Job
      metadata: *metadata
      spec:
        backoffLimit?: *count
        parallelism?: *count
        completions?: *count
        suspend?: *flag
        template:
          metadata?: {"labels?": {"a?": *text}}
          spec: {restartPolicy: Never, containers: [{name: run, image: *text, "args?": [*text]}]}
  - resource: cronjobs
    object:
      apiVersion: batch/v1
      kind: CronJob
      metadata: *metadata
      spec:
        schedule: {oneOf: ["0 * * * *", "@daily"]}
        suspend?: *flag
        concurrencyPolicy?: {oneOf: [Allow, Forbid]}
        jobTemplate: {spec: {"backoffLimit?": *count, template: *jobTemplate}}
  - resource: serviceaccounts
    object:
      apiVersion: v1
      kind: ServiceAccount
      metadata: *metadata
      automountServiceAccountToken?: *flag
      secrets?: {someOf: [{name: one}, {name: two}, {name: three}]}
      imagePullSecrets?: {someOf: [{name: one}, {name: two}]}
  - resource: roles
    object:
      apiVersion: rbac.authorization.k8s.io/v1
      kind: Role
      metadata: *metadata
      rules?:
        someOf:
          - {apiGroups: [""], resources: [pods], verbs: {oneOf: [[get], [get, list]]}, "resourceNames?": [*text]}
          - {apiGroups: [apps], resources: [{oneOf: [deployments, daemonsets]}], verbs: [watch]}
  - resource: rolebindings
    object:
      apiVersion: rbac.authorization.k8s.io/v1
      kind: RoleBinding
      metadata: *metadata
      roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: *text}
      subjects?:
        someOf:
          - {kind: ServiceAccount, name: *text, "apiGroup?": ""}
          - {kind: Group, name: *text, "apiGroup?": rbac.authorization.k8s.io}
  - resource: ingresses
    object:
      apiVersion: networking.k8s.io/v1
      kind: Ingress
      metadata: *metadata
      spec:
        ingressClassName?: *text
        tls?: [{hosts: [a.example.com], "secretName?": *text}]
        rules:
          - host?: {oneOf: [a.example.com, b.example.com]}
            http:
              paths:
                - path: /
                  pathType: {oneOf: [Prefix, Exact]}
                  backend: {service: {name: *text, port: {oneOf: [{number: 80}, {name: http}]}}}
  - resource: poddisruptionbudgets
    object:
      apiVersion: policy/v1
      kind: PodDisruptionBudget
      metadata: *metadata
      spec:
        oneOf:
          - {"selector?": {matchLabels: *texts}, minAvailable: {oneOf: [1, 50%]}}
          - {"selector?": {matchLabels: *texts}, maxUnavailable: *count}
  - &custom
    resource: widgets
    object:
      apiVersion: GROUP/v1
      kind: Widget
      metadata: *metadata
      spec:
        size?: *count
        mode?: *text
        note?: *text
        settings?: *texts
        selector?: *texts
        limits?: {"burst?": *count, "rate?": {oneOf: [0.5, 1, 2]}}
        tags?: {someOf: [one, two, three]}
        steps?: {someOf: [{name: one, "run?": *text}, {name: two, "run?": *text}]}
        routes?: {someOf: [{name: one, "weight?": *count, "host?": *text}, {name: two, "weight?": *count}]}
        values?: {"a?": *text, "list?": {someOf: [1, 2]}, "nested?": {"on?": *flag, "b?": *text}}
  - *custom

definition:
  apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: widgets.GROUP}
  spec:
    group: GROUP
    scope: Namespaced
    names: {kind: Widget, plural: widgets}
    versions:
      - name: v1
        served: true
        storage: true
        subresources: {status: {}}
        schema:
          openAPIV3Schema:
            type: object
            properties:
              status: {type: object, x-kubernetes-preserve-unknown-fields: true}
              spec:
                type: object
                properties:
                  size: {type: integer, default: 1}
                  mode: {type: string}
                  note: {type: string, nullable: true}
                  settings: {type: object, additionalProperties: {type: string}}
                  selector: {type: object, additionalProperties: {type: string}, x-kubernetes-map-type: atomic}
                  limits:
                    type: object
                    default: {}
                    properties: {burst: {type: integer, default: 2}, rate: {type: number}}
                  tags: {type: array, items: {type: string}, x-kubernetes-list-type: set}
                  steps:
                    type: array
                    items: {type: object, properties: {name: {type: string}, run: {type: string, default: one}}}
                  routes:
                    type: array
                    x-kubernetes-list-type: map
                    x-kubernetes-list-map-keys: [name]
                    items:
                      type: object
                      required: [name]
                      properties: {name: {type: string}, weight: {type: integer, default: 1}, host: {type: string}}
                  values: {type: object, x-kubernetes-preserve-unknown-fields: true}
