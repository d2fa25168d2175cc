// Package userdata takes a machine's user data into a pool.
package userdata

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"slipway/internal/config/importer/draft"
	"slipway/internal/config/importer/multipart"
	"slipway/internal/config/importer/source"
)

// Piece is one script, cloud-config or NodeConfig.
type Piece struct {
	name, kind string
	text       *source.Field
	// configs are the documents of a NodeConfig.
	configs []*source.Field
}

const (
	script      = "text/x-shellscript"
	cloudConfig = "text/cloud-config"
)

var (
	nodeConfig = regexp.MustCompile(`apiVersion"?:\s*["']?node\.eks\.aws/`)
	joins      = regexp.MustCompile(`/etc/eks/bootstrap\.sh|\bnodeadm\s+init\b`)
)

// Split reads user data that is a MIME archive or a single piece.
func Split(f *source.Field) []Piece {
	if f.Text() == "" {
		return nil
	}
	if !multipart.Is(f.Content()) {
		return []Piece{newPiece("user-data", "", f)}
	}
	archive, err := multipart.Read(f.Content())
	if err != nil {
		f.Errorf("%v", err)
	}
	for _, warning := range archive.Warnings {
		f.Notef("%s", warning)
	}
	var pieces []Piece
	for i, part := range archive.Parts {
		if part.Name == "" {
			part.Name = fmt.Sprintf("part-%03d", i+1) // As cloud-init names it, which keeps the order of scripts.
		}
		name := draft.Free(draft.EntryName(part.Name), func(name string) bool {
			return slices.ContainsFunc(pieces, func(p Piece) bool { return p.name == name })
		})
		pieces = append(pieces, newPiece(name, part.Type, f.Part(part.Body, part.LinesBefore)))
	}
	return pieces
}

func newPiece(name, kind string, text *source.Field) Piece {
	piece := Piece{name: name, kind: kind, text: text}
	if kind == "application/node.eks.aws" || (kind == "" && !strings.HasPrefix(text.Text(), "#!") && nodeConfig.MatchString(text.Text())) {
		piece.configs = text.Embedded()
	}
	return piece
}

// IsNodeConfig reports whether the piece configures EKS's nodeadm.
func (p Piece) IsNodeConfig() bool { return p.configs != nil }

// AddTo gives the piece to a pool.
func (p Piece) AddTo(pool *draft.Node) {
	for _, config := range p.configs {
		addNodeConfig(pool, config)
	}
	if p.configs == nil {
		pool.At("node").Add("userData", Part(p.name, p.kind, p.text))
	}
}

// Part returns an entry of userData, which names its type only if the content does not show it.
func Part(name, kind string, f *source.Field) *draft.Node {
	text, shown := strings.TrimLeft(f.Content(), " \t\n"), ""
	switch {
	case strings.HasPrefix(text, "#!"):
		shown = script
	case strings.HasPrefix(text, "#cloud-config"):
		shown = cloudConfig
	default:
		text = f.Content()
	}
	kind = strings.ToLower(kind)
	if kind == "" || kind == "text/plain" {
		kind = shown
	}
	if kind == "" || text == "" {
		f.Because("it is no script with a #! line, no cloud-config and no NodeConfig")
		return nil
	}
	content := draft.Of(text, f)
	if kind == script && shown == "" {
		content = draft.Of("#!/bin/bash\n"+text, f).Noted("a #! line is added, without which cloud-init runs no script")
	}
	if joins.MatchString(text) {
		content.Todo("it calls or edits EKS's bootstrap, but Slipway joins nodes itself; remove those lines")
	}
	part := draft.Of(draft.Map{"name": draft.EntryName(name), "content": content})
	if kind != script {
		part.Set("type", kind)
	}
	return part
}

func addNodeConfig(pool *draft.Node, config *source.Field) {
	config.Get("apiVersion").Carry()
	config.Get("kind").CarryIf("NodeConfig")
	config.Get("spec.cluster").Because("it names the old cluster")
	pool.Kubelet(config.Get("spec.kubelet.config"))
	for _, flag := range config.Get("spec.kubelet.flags").Items() {
		name, value, hasValue := strings.Cut(flag.Text(), "=")
		if !hasValue {
			value = "true"
		}
		pool.KubeletSetting(name, flag.Value(strings.Trim(value, `"'`)))
	}
	if toml := config.Get("spec.containerd.config"); toml != nil {
		pool.At("node").Add("files", draft.Map{"path": "/etc/containerd/conf.d/nodeconfig.toml", "content": draft.Content(toml)})
	}
}
