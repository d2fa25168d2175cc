//go:build e2e

package e2e

import (
	"fmt"
	"io"
	"maps"
	"net"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/bcrypt"
	"golang.org/x/mod/semver"

	"slipway/internal/node/versions"
)

const registryLogin = "puller:s3cret-of-the-registry"

// startRegistry runs a real registry, with TLS and a password, at an address
// that both this machine and the cluster's nodes reach.
func startRegistry(t *testing.T, c *cluster, name, host string) string {
	t.Helper()
	ca, key := selfSigned(t, host)
	user, password, _ := strings.Cut(registryLogin, ":")
	c.write(t, name+"/ca.pem", ca)
	c.write(t, name+"/key.pem", key)
	c.write(t, name+"/htpasswd", user+":"+string(must(bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost)))+"\n")
	address := net.JoinHostPort(host, freePort(t))
	c.write(t, name+"/config.yml", fmt.Sprintf("version: 0.1\nlog: {level: error}\nstorage: {filesystem: {rootdirectory: %[1]s/data}}\n"+
		"auth: {htpasswd: {realm: test, path: %[1]s/htpasswd}}\nhttp: {addr: '%s', tls: {certificate: %[1]s/ca.pem, key: %[1]s/key.pem}}\n", c.path(name), address))
	daemon(t, c.path(name, "log"), nil, "docker-registry", "serve", c.path(name, "config.yml"))
	eventually(t, time.Minute, func() error {
		conn, err := net.Dial("tcp", address)
		if err == nil {
			conn.Close()
		}
		return err
	})
	return address
}

// holdAddress gives this machine an address that exists before the cluster's
// network does. Nodes get a route to that one address.
func holdAddress(t *testing.T, c *cluster) string {
	t.Helper()
	const address = "10.214.255.1"
	c.try("ip", "address", "replace", address+"/32", "dev", "lo").ok(t)
	t.Cleanup(func() { c.try("ip", "address", "del", address+"/32", "dev", "lo") })
	return address
}

var manifestRequest = regexp.MustCompile(`"(?:HEAD|GET) /v2/(\S+)/manifests/([^\s:]+) HTTP\S+" 200 .*containerd`)

func pulledFrom(c *cluster, name, address string) []string {
	pulled := map[string]bool{}
	for _, match := range manifestRequest.FindAllStringSubmatch(c.read(name+"/log"), -1) {
		pulled[address+"/"+match[1]+":"+match[2]] = true
	}
	return slices.Sorted(maps.Keys(pulled))
}

func TestPrivateRegistry(t *testing.T) {
	c := newCluster(t, "private", 5)
	host := holdAddress(t, c)
	first, second := startRegistry(t, c, "first", host), startRegistry(t, c, "second", host)
	c.env = append(c.env, "REGISTRY_LOGIN="+registryLogin)
	c.writeWebServer(t, 1)
	c.extend(t, `
  registry: {url: "`+first+`/mirror/", ca: {file: first/ca.pem}, credentials: {env: REGISTRY_LOGIN}}
  authentication: {aws: {}}
  platform: {metrics: true}
  addons: [{name: web, manifests: [web.yaml]}]
  node:
    userData: [{name: route.cfg, content: "#cloud-config\nbootcmd: [ip route replace `+host+` via `+c.gateway+`]\n"}]
    hooks: [{name: hello, container: {image: "busybox:stable", command: [sh, -c, "echo ran >>/host/var/hook"]}}]
  pools: [{name: workers}]
`)
	step(t, "FaultsAreNamedBeforeAnyChange", func(t *testing.T) {
		c.tryApply().fails(t, "the registry lacks 10 images", first+"/mirror/coredns/coredns:")
		undo := c.edit(t, "first/ca.pem", "second/ca.pem")
		c.tryApply().fails(t, "unknown authority")
		undo()
		c.try("env", "REGISTRY_LOGIN=puller:wrong", slipwayBin, "apply", "--yes").fails(t, "refuses the login")
		lacks(t, c.engine(t, "ps", "--all", "--format={{.Names}}"), "private-")
	})
	step(t, "NodesPullExactlyTheList", func(t *testing.T) {
		c.slipway(t, "images", "mirror")
		lacks(t, c.try(slipwayBin, "images", "mirror").stderr, "copied")
		c.apply(t)
		c.reachesServiceAcrossNodes(t, first+"/mirror/library/busybox:stable")
		equal(t, "preloaded images", c.on(t, "control-plane-1", "find /opt/slipway -name '*.tar'"), "")
		equal(t, "what was pulled", strings.Join(pulledFrom(c, "first", first), "\n"), c.slipway(t, "images", "list"))
	})
	step(t, "MovingToAnotherLeavesNoReference", func(t *testing.T) {
		machines := c.containerID(t, "control-plane-1") + c.containerID(t, "workers-1")
		c.edit(t, `"`+first+`/mirror/", ca: {file: first`, `"`+second+`", layout: flat, ca: {file: second`)
		c.slipway(t, "images", "mirror")
		contains(t, c.apply(t, "--max-disruption", "restart"), "none is replaced")
		eventually(t, 2*time.Minute, func() error {
			if images := c.kubectl(t, "get", "pods,deployments,daemonsets", "-A", "-o", "jsonpath={..spec.containers[*].image}"); strings.Contains(images, first) {
				return fmt.Errorf("the first registry is still in use: %s", images)
			}
			return nil
		})
		c.reachesServiceAcrossNodes(t, second+"/library-busybox:stable")
		for _, node := range []string{"control-plane-1", "workers-1"} {
			equal(t, node+"'s files that name the first", c.on(t, node, "grep -rlF "+first+" /etc /var/lib/kubelet/config.* || true; find /etc -name '"+first+"'"), "")
			equal(t, "the hook's runs", c.on(t, node, "cat /var/hook"), "ran")
		}
		equal(t, "what was pulled", strings.Join(pulledFrom(c, "second", second), "\n"), c.slipway(t, "images", "list"))
		equal(t, "the machines", c.containerID(t, "control-plane-1")+c.containerID(t, "workers-1"), machines)
	})
	step(t, "ImagesLoadPutsOneOnEveryNode", func(t *testing.T) {
		archives := strings.Fields(c.try("sh", "-c", `echo "$0"/*/images/busybox_stable*`, bundleDir).ok(t))
		c.slipway(t, "images", "load", "--yes", archives[0])
		contains(t, c.on(t, "workers-1", "ctr -n k8s.io images list --quiet"), "docker.io/library/busybox:stable")
	})
}

func TestVersionTableAgreesWithKubeadm(t *testing.T) {
	for _, bundle := range []string{bundleDir, root + "/out/bundle-1.33"} {
		kubeadm := bundle + "/" + runtime.GOARCH + "/bin/kubeadm"
		version := strings.TrimSpace(string(must(exec.Command(kubeadm, "version", "-o", "short").Output())))
		theirs := exec.Command(kubeadm, "config", "images", "list", "--kubernetes-version", version)
		theirs.Stderr = io.Discard
		ours := exec.Command(slipwayBin, "images", "list", "-f", "-")
		ours.Stdin, ours.Env = strings.NewReader("{apiVersion: slipway/v1, kind: Cluster, metadata: {name: a}}"), append(os.Environ(), "SLIPWAY_BUNDLE="+bundle)
		listed := func(command *exec.Cmd) (others, etcd string) {
			images := slices.Sorted(strings.FieldsSeq(string(must(command.Output()))))
			etcd = images[slices.IndexFunc(images, versions.IsEtcdImage)]
			return strings.Join(slices.DeleteFunc(images, versions.IsEtcdImage), "\n"), "v" + versions.EtcdOf(etcd)
		}
		ourImages, ourEtcd := listed(ours)
		theirImages, theirEtcd := listed(theirs)
		equal(t, "the images of "+version, ourImages, theirImages)
		equal(t, "etcd's minor", semver.MajorMinor(ourEtcd), semver.MajorMinor(theirEtcd))
		equal(t, "our "+ourEtcd+" is older than "+theirEtcd, semver.Compare(ourEtcd, theirEtcd) < 0, false)
	}
}
