# Shift-Y explains the selected object. Copy this file into the plugins folder of k9s, such as
# ~/.config/k9s/plugins/.
plugins:
  argo-why:
    shortCut: Shift-Y
    description: Argo why
    scopes:
      - applications
      - applicationsets
      - deployments
      - statefulsets
      - daemonsets
      - replicasets
      - rollouts
      - cronjobs
      - jobs
      - pods
    background: false
    command: env
    # Names reach the shell as arguments, never as part of its script.
    args:
      - KUBECONFIG=$KUBECONFIG
      - sh
      - -c
      - kubectl argo-why explain "$@"; printf '\nPress Enter to go back to k9s. '; read -r _
      - sh
      - $RESOURCE_NAME.$RESOURCE_GROUP/$NAME
      - --namespace=$NAMESPACE
      - --context=$CONTEXT
