package rehearsal

import (
	"os"

	"slipway/internal/config/spec"
)

// chooseArtifacts prefers this machine's bundle to what only the real site may have.
func (s *standIn) chooseArtifacts() {
	artifacts := &s.Cluster.Spec.Artifacts
	_, err := os.Stat(s.Cluster.Spec.BundleField().Local())
	if isAway := artifacts.Mirror != "" || (artifacts.Bundle != "" && err != nil); isAway && os.Getenv("SLIPWAY_BUNDLE") != "" {
		s.notes.replacef(artifacts.At, "the bundle of $SLIPWAY_BUNDLE")
		artifacts.Bundle, artifacts.Mirror = "", ""
	}
}

func (s *standIn) fitVersion() {
	kubernetes := &s.Cluster.Spec.Kubernetes
	if bundle := s.real.Bundle; bundle != nil && bundle.Kubernetes != s.real.Kubernetes {
		s.notes.replacef(kubernetes.At.Field("version"), "the bundle's %s stands in for %s", bundle.Kubernetes, kubernetes.Version)
		kubernetes.Version = spec.Text(bundle.Kubernetes.String())
	}
}

func (s *standIn) dropRegistry() {
	registry := &s.Cluster.Spec.Registry
	if registry.URL != "" {
		s.notes.replacef(registry.At.Field("url"), "the nodes have their images beforehand")
	}
	if registry.Mirrors != nil {
		s.notes.skipf(registry.At.Field("mirrors"), "cannot be reached")
	}
	*registry = spec.Registry{At: registry.At}
}
