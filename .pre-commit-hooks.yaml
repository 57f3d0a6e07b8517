# Both hooks check whole folders, because a changed file alone may hold no manifest, or may need a
# CustomResourceDefinition from another. Name the folders in `args`.
- id: argo-why
  name: Argo CD ignore rules and sync options
  description: Finds rules and options that are dead or dangerous. Builds the plugin with Go.
  language: golang
  entry: kubectl-argo_why check -f
  args: [.]
  files: \.(ya?ml|json)$
  pass_filenames: false
- id: argo-why-system
  name: Argo CD ignore rules and sync options
  description: The same, with the kubectl-argo_why that is on your PATH.
  language: system
  entry: kubectl-argo_why check -f
  args: [.]
  files: \.(ya?ml|json)$
  pass_filenames: false
