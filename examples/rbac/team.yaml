# Inferred diffs for a team whose Applications are in its own namespace:
#   kubectl -n TEAM apply -f team.yaml
#   kubectl -n TEAM create rolebinding NAME-view --clusterrole view --user NAME
#   kubectl -n TEAM create rolebinding NAME-argo-why --role argo-why-team --user NAME
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: argo-why-team
rules:
  - apiGroups: [argoproj.io]
    resources: [applications, applicationsets]
    verbs: [get, list, watch]
