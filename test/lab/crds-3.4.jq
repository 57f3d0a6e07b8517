# Adds to the CRDs of Argo CD 3.2 the fields that are new by 3.4. The schemas stay closed.

def crd($plural; change):
  if .kind == "CustomResourceDefinition" and .spec.names.plural == $plural
  then .spec.versions[].schema.openAPIV3Schema |= change
  end;

def dry_sources_like(source):
  (source.properties | {directory, helm, kustomize, plugin}) as $tools
  | walk(if type == "object" and has("drySource") then .drySource.properties += $tools end);

crd("applications"; dry_sources_like(.properties.spec.properties.source))
| crd("applicationsets"; dry_sources_like(.properties.spec.properties.template.properties.spec.properties.source))
| crd("applicationsets";
  .properties.status.properties.health = {type: "object", properties: {
    lastTransitionTime: {type: "string", format: "date-time"}, message: {type: "string"}, status: {type: "string"}
  }})
| crd("appprojects";
  .properties.spec.properties["clusterResourceWhitelist", "clusterResourceBlacklist"].items.properties.name =
    {type: "string"})
| "---", . # JSON documents, as one YAML stream
