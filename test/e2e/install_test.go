//go:build e2e

package e2e

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"slipway/internal/node/paths"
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
	c.try("tar", "-xzf", "dist/"+release+".tar.gz", "-C", "dist").ok(t)

	// Each finds its own agent: the bundle's is taken out, and the node names the file that it runs.
	c.try("cp", "--recursive", "--reflink=auto", bundleDir+"/.", "bundle").ok(t)
	check(t, os.Remove(c.path("bundle", runtime.GOARCH, "bin", "slipway")))
	c.env = append(c.env, "SLIPWAY_BUNDLE="+c.path("bundle"))
	agent := fmt.Sprintf("%x", sha256.Sum256(must(os.ReadFile(c.path("dist", "slipway-linux-"+runtime.GOARCH)))))
	for _, program := range []string{c.path("package", "usr", "bin", "slipway"), c.path("my prefix", "bin", "slipway"), c.path("dist", "slipway")} {
		equal(t, program, c.try(program, "version").ok(t), "slipway v0.0.0-0test")
		c.try(program, "apply", "--yes").ok(t)
		c.write(t, "kubeconfig", c.try(program, "kubeconfig").ok(t))
		c.kubectl(t, "wait", "--for=condition=Ready", "--timeout=0", "node/"+c.node("control-plane-1"))
		equal(t, "the node's agent", c.try(program, "exec", "control-plane-1", "--", "readlink", paths.AgentPath).ok(t), paths.AgentBinaryPath(agent))
		c.try(program, "delete", "--yes").ok(t)
	}
	// The work tree's build has no version, and another commit or none.
	if changed := c.try("git", "-C", root, "status", "--porcelain", "--", "internal", "cmd", "go.mod").ok(t); changed == "" {
		equal(t, "the agent of a build with another version", fmt.Sprintf("%x", sha256.Sum256(must(os.ReadFile(agentBin)))), agent)
	}
}
