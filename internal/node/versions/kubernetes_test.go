package versions_test

import (
	"testing"

	"slipway/internal/config/problem/problemtest"
	"slipway/internal/node/versions"
)

func TestChooseKeepsTheVersionInForceWhileItFits(t *testing.T) {
	var none versions.Kubernetes
	version := func(minor, patch int) versions.Kubernetes { return versions.Kubernetes{Minor: minor, Patch: patch} }
	byDefault := func(minor int) versions.Kubernetes { return version(minor, version(minor, 0).Release().Patch) }
	for name, c := range map[string]struct{ wanted, running, bundle, want versions.Kubernetes }{
		"nothing said":       {none, none, none, byDefault(versions.NewestMinor)},
		"the bundle's":       {none, none, version(34, 2), version(34, 2)},
		"then kept":          {none, version(33, 1), version(34, 2), version(33, 1)},
		"the same minor":     {version(33, versions.AnyPatch), version(33, 1), none, version(33, 1)},
		"upgrade by bundle":  {version(34, versions.AnyPatch), version(33, 1), version(34, 2), version(34, 2)},
		"upgrade by default": {version(34, versions.AnyPatch), version(33, 1), none, byDefault(34)},
		"patch zero":         {version(34, 0), version(34, 2), none, version(34, 0)},
	} {
		if got := versions.Choose(c.wanted, c.running, c.bundle); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestEverySupportedMinorHasItsImages(t *testing.T) {
	for minor := versions.OldestMinor; minor <= versions.NewestMinor; minor++ {
		if r := (versions.Kubernetes{Minor: minor}).Release(); r.Etcd == "" || r.CoreDNS == "" || r.Pause == "" {
			t.Errorf("1.%d has %+v", minor, r)
		}
	}
}

func TestVersionsAreReadWithOrWithoutAPatch(t *testing.T) {
	for text, want := range map[string]string{"1.34": "1.34", "1.34.0": "1.34.0", "v1.35.12": "1.35.12"} {
		version, err := versions.Parse(text)
		problemtest.ExpectError(t, err, "")
		problemtest.Equal(t, version.String(), want)
	}
}

func TestOnlyReleasesOfSlipwayHaveAnOrder(t *testing.T) {
	for pair, want := range map[[2]string]bool{{"v0.9.0", "v0.10.0"}: true, {"v1.0.0", "v1.0.0"}: false, {"devel", "v1.0.0"}: false} {
		if got := versions.IsOlder(pair[0], pair[1]); got != want {
			t.Errorf("IsOlder%v = %t", pair, got)
		}
	}
}
