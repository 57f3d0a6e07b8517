# Exact diffs from Redis, on top of view.yaml. Give it only to those who administer Argo CD: the plugin just
# reads, but whoever holds this Role can also write to Argo CD's cache, and so change what it deploys.
#   kubectl -n argocd apply -f cache.yaml
#   kubectl -n argocd create rolebinding NAME-argo-why --role argo-why-cache --user NAME
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: argo-why-cache
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
  - apiGroups: [""]
    resources: [pods/portforward]
    verbs: [create]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [argocd-redis]
    verbs: [get]
