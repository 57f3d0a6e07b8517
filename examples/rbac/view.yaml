# Inferred diffs for every Application. Bind it together with Kubernetes' own view role:
#   kubectl create clusterrolebinding NAME-view --clusterrole view --user NAME
#   kubectl create clusterrolebinding NAME-argo-why --clusterrole argo-why-view --user NAME
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: argo-why-view
rules:
  - apiGroups: [argoproj.io]
    resources: [applications, applicationsets, appprojects]
    verbs: [get, list, watch]
  # To tell that the class which a claim or an Ingress names does not exist.
  - apiGroups: [storage.k8s.io, networking.k8s.io]
    resources: [storageclasses, ingressclasses]
    verbs: [get]
