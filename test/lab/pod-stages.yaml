# What kwok makes of a pod, by the tag of its first container's image:
#   missing  the image cannot be pulled
#   crash    the container exits with 1, again and again; in a Job, the pod fails
#   oom      the same, killed for its memory; so is any with a limit of 32Mi
#   unready  it runs, and fails its readiness probe
# Any other pod becomes ready or, in a Job, completes.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: pod-start}
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
      - {key: .metadata.deletionTimestamp, operator: DoesNotExist}
      - {key: .status.podIP, operator: DoesNotExist}
  next:
    statusTemplate: |
      {{ $now := Now }}
      {{ $tag := (index .spec.containers 0).image | splitList ":" | last }}
      {{ if eq (dig "resources" "limits" "memory" "" (index .spec.containers 0)) "32Mi" }}{{ $tag = "oom" }}{{ end }}
      {{ $once := ne .spec.restartPolicy "Always" }}
      {{ $fails := or (eq $tag "crash") (eq $tag "oom") }}
      {{ $ready := not (or $once $fails (eq $tag "missing") (eq $tag "unready")) }}
      phase: {{ if eq $tag "missing" }}Pending{{ else if not $once }}Running{{ else if $fails }}Failed{{ else }}Succeeded{{ end }}
      startTime: {{ $now | Quote }}
      hostIP: {{ NodeIPWith .spec.nodeName | Quote }}
      podIP: {{ PodIPWith .spec.nodeName false .metadata.uid .metadata.name .metadata.namespace | Quote }}
      conditions:
        - {type: Initialized, status: "True", lastTransitionTime: {{ $now | Quote }} }
        - {type: Ready, status: "{{ if $ready }}True{{ else }}False{{ end }}", lastTransitionTime: {{ $now | Quote }} }
        - {type: ContainersReady, status: "{{ if $ready }}True{{ else }}False{{ end }}", lastTransitionTime: {{ $now | Quote }} }
      containerStatuses:
      {{ range .spec.containers }}
        - name: {{ .name | Quote }}
          image: {{ .image | Quote }}
          ready: {{ $ready }}
          restartCount: {{ if and $fails (not $once) }}4{{ else }}0{{ end }}
          {{ $end := "{exitCode: 0, reason: Completed}" }}
          {{ if eq $tag "crash" }}{{ $end = "{exitCode: 1, reason: Error, message: from the log}" }}{{ end }}
          {{ if eq $tag "oom" }}{{ $end = "{exitCode: 137, reason: OOMKilled}" }}{{ end }}
          {{ if eq $tag "missing" }}
          state: {waiting: {reason: ImagePullBackOff, message: 'Back-off pulling image "{{ .image }}": not found'}}
          {{ else if $once }}
          state: {terminated: {{ $end }} }
          {{ else if $fails }}
          state: {waiting: {reason: CrashLoopBackOff, message: back-off 40s restarting failed container}}
          lastState: {terminated: {{ $end }} }
          {{ else }}
          state: {running: {startedAt: {{ $now | Quote }} }}
          {{ end }}
      {{ end }}
