//go:build e2e

package e2e

import (
	"bytes"
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

// The last commit is what gets installed, not the work tree.
func TestInstalledWithoutTheCheckout(t *testing.T) {
	c := newCluster(t, "installed", 30)
	clone, release := c.path("clone"), "slipway_0.0.0-0test_linux_"+runtime.GOARCH
	c.try("git", "clone", "--quiet", "--depth=1", "file://"+root, clone).ok(t)
	c.try("make", "-C", clone, "install", "dist", "VERSION=v0.0.0-0test", "PREFIX="+c.path("my prefix"), "PLATFORMS=linux/"+runtime.GOARCH).ok(t)
	check(t, os.Rename(filepath.Join(clone, "dist"), c.path("dist")))
	check(t, os.RemoveAll(clone))

	contains(t, c.try("sh", "-c", "cd dist && sha256sum --check checksums.txt").ok(t), release+".deb: OK", release+".tar.gz: OK")
	equal(t, "the package's version", c.try("dpkg-deb", "--field", "dist/"+release+".deb", "Version").ok(t), "0.0.0~0test")
	c.try("dpkg-deb", "--extract", "dist/"+release+".deb", "package").ok(t)
	c.try("tar", "-xzf", "dist/"+release+".tar.gz", "-C", "dist", "slipway").ok(t)

	// All three are the same bytes, so one cluster speaks for each.
	packaged := c.path("package", "usr", "bin", "slipway")
	for _, program := range []string{packaged, c.path("my prefix", "bin", "slipway"), c.path("dist", "slipway")} {
		equal(t, program, c.try(program, "version").ok(t), "slipway v0.0.0-0test")
		equal(t, program+" is the package's program", bytes.Equal(must(os.ReadFile(program)), must(os.ReadFile(packaged))), true)
	}
	c.try(packaged, "apply", "--yes").ok(t)
	c.write(t, "kubeconfig", c.try(packaged, "kubeconfig").ok(t))
	c.kubectl(t, "wait", "--for=condition=Ready", "--timeout=0", "node/"+c.node("control-plane-1"))
	equal(t, "the node's agent", c.try(packaged, "exec", "control-plane-1", "--", "slipway", "version").ok(t), "slipway v0.0.0-0test")
	c.try(packaged, "delete", "--yes").ok(t)
}
