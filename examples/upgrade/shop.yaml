apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: shop
  namespace: argocd
spec:
  generators:
    - matrix:
        generators:
          - list:
              elements: [{team: shop}]
          - matrix:
              generators:
                - list:
                    elements: [{service: cart}]
                - list:
                    elements: [{env: test}, {env: prod}]
                  selector:
                    matchLabels: {env: test}
  template:
    metadata:
      name: "{{service}}-{{env}}"
    spec:
      project: default
      source:
        repoURL: https://git.example.com/deploy.git
        targetRevision: main
        path: "{{service}}"
      destination:
        server: https://kubernetes.default.svc
        namespace: "{{team}}-{{env}}"
