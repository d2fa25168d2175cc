package compile

import (
	"path"
	"strings"

	"slipway/internal/config/document"
	"slipway/internal/config/problem"
)

// checkConfigFile looks into a file of the API server for what would keep it
// from starting and can be known now. The rest is found out on the node.
func (b *builder) checkConfigFile(p *pod, f flag, flags []flag) {
	for _, declared := range p.declared.Files {
		if path.Join(componentDir(p.name), declared.Name) != f.value || !declared.Value.Known {
			continue
		}
		if strings.TrimSpace(string(declared.Value.Data)) == "" {
			b.problems.Errorf(declared.At, "is empty, and %s does not start with an empty %s", p.name, f.name)
		}
		for _, doc := range document.Parse(contentName(declared.Value, declared.At), declared.Value.Data, b.problems) {
			var config fields
			doc.Decode(&config, b.problems)
			switch f.name {
			case "authorization-config":
				b.checkAuthorizers(p, config, doc.At)
			case "encryption-provider-config":
				b.checkKMSSockets(p, config, doc.At)
			default:
				if config["anonymous"] != nil && valuesOf(flags, "anonymous-auth") != nil {
					b.problems.Errorf(doc.At.Field("anonymous"), "conflicts with the flag anonymous-auth; keep one")
				}
			}
		}
	}
}

func (b *builder) checkAuthorizers(p *pod, config fields, at problem.Place) {
	types := map[string]bool{}
	for i, authorizer := range mappings(config, "authorizers") {
		types[text(authorizer, "type")] = true
		if file := text(authorizer, "webhook", "connectionInfo", "kubeConfigFile"); file != "" {
			b.checkVisible(p, file, at.Field("authorizers").Item(i).Field("webhook").Field("connectionInfo").Field("kubeConfigFile"),
				"declare it under files, and name it as "+path.Join(componentDir(p.name), path.Base(file)))
		}
	}
	for _, needed := range []string{"Node", "RBAC"} {
		if !types[needed] {
			b.problems.Errorf(at.Field("authorizers"), "has no authorizer of type %s, without which no node can work; add {type: %s, name: %s}",
				needed, needed, strings.ToLower(needed))
		}
	}
}

func (b *builder) checkKMSSockets(p *pod, config fields, at problem.Place) {
	for i, resource := range mappings(config, "resources") {
		for j, provider := range mappings(resource, "providers") {
			socket, isSocket := strings.CutPrefix(text(provider, "kms", "endpoint"), "unix://")
			if isAbstract := strings.HasPrefix(socket, "/@"); isSocket && !isAbstract {
				b.checkVisible(p, socket, at.Field("resources").Item(i).Field("providers").Item(j).Field("kms").Field("endpoint"),
					"add its directory under extraVolumes")
			}
		}
	}
}
