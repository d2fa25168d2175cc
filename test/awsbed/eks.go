package awsbed

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"slipway/internal/pki"
)

// controlPlane is what AWS runs for an EKS cluster, as processes of this machine.
type controlPlane struct {
	bed                *Bed
	dir, host, address string
	keys               pki.Keys
	client             kubernetes.Interface
	processes          []*exec.Cmd
}

// serveEKS is told by account/eks.py of each call that a stack makes to EKS.
func (b *Bed) serveEKS(w http.ResponseWriter, r *http.Request) {
	var cluster Cluster
	err := json.NewDecoder(r.Body).Decode(&cluster)
	if denied := b.admit(identity{arn: Operator}, access{action: "eks:" + r.PathValue("action"),
		resource: arnOf("eks", "cluster/"+cluster.Name)}); denied != nil {
		err = errors.New(denied.message)
	}
	plane := b.plane(cluster.Name)
	switch action := r.PathValue("action"); {
	case err != nil:
	case action == "CreateCluster":
		if plane, err = b.newControlPlane(cluster); err == nil {
			err = plane.start(cluster)
		}
	case action == "UpdateClusterVersion":
		plane.stop()
		err = plane.start(cluster)
	case action == "DeleteCluster":
		plane.stop()
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	_ = json.NewEncoder(w).Encode(map[string]string{"Endpoint": "https://" + plane.host,
		"CertificateAuthorityData": base64.StdEncoding.EncodeToString(plane.keys[pki.ClusterCA+".crt"])})
}

func (b *Bed) plane(name string) *controlPlane {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.planes[name]
}

func (p *controlPlane) path(name string) string { return filepath.Join(p.dir, name) }

func (b *Bed) newControlPlane(cluster Cluster) (*controlPlane, error) {
	p := &controlPlane{bed: b, dir: must(os.MkdirTemp(b.dir, "eks-")), host: rand.Text() + ".gr7." + Region + ".eks.amazonaws.com",
		address: must(b.network.hold()), keys: must(pki.NewKeys())}
	services, err := netip.ParsePrefix(cluster.ServiceCIDR)
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{"ca.crt": p.keys["ca.crt"], "ca.key": p.keys["ca.key"], "sa.key": p.keys["sa.key"],
		"kubeconfig": pki.FileKubeconfig("https://"+p.address, p.path("ca.crt"), p.path("admin.crt"), p.path("admin.key")),
		"review": fmt.Appendf(nil, "{apiVersion: v1, kind: Config, current-context: a, contexts: [{name: a, context: {cluster: a}}], clusters: [{name: a, cluster: {server: '%s/-/review/%s'}}]}",
			b.front, cluster.Name)}
	files["admin.crt"], files["admin.key"] = issue(p.keys, pki.Subject{Name: "eks:cluster-bootstrap", Groups: []string{"system:masters"}, Client: true})
	files["api.crt"], files["api.key"] = issue(p.keys, pki.Subject{Name: "kube-apiserver",
		Hosts: []string{strings.ToLower(p.host), p.address, services.Addr().Next().String(), "kubernetes.default.svc"}})
	for name, content := range files {
		err = errors.Join(err, os.WriteFile(p.path(name), content, 0o600))
	}
	p.client = must(kubernetes.NewForConfig(must(clientcmd.BuildConfigFromFlags("", p.path("kubeconfig")))))
	b.mu.Lock()
	defer b.mu.Unlock()
	b.planes[cluster.Name] = p
	return p, errors.Join(err, b.network.name(p.host, p.address))
}

func freeURL() string {
	listener := must(net.Listen("tcp4", "127.0.0.1:0"))
	defer listener.Close()
	return "http://" + listener.Addr().String()
}

func (p *controlPlane) start(cluster Cluster) error {
	etcd := freeURL()
	err := errors.Join(
		p.launch(cluster, "etcd", "--data-dir=etcd", "--unsafe-no-fsync", "--log-level=error", "--listen-client-urls="+etcd,
			"--advertise-client-urls="+etcd, "--listen-peer-urls="+freeURL()),
		p.launch(cluster, "kube-apiserver", "--etcd-servers="+etcd, "--bind-address="+p.address, "--advertise-address="+p.address, "--secure-port=443",
			"--tls-cert-file=api.crt", "--tls-private-key-file=api.key", "--client-ca-file=ca.crt", "--service-cluster-ip-range="+cluster.ServiceCIDR,
			"--service-account-key-file=sa.key", "--service-account-signing-key-file=sa.key", "--service-account-issuer=https://"+p.host,
			"--kubelet-client-certificate=admin.crt", "--kubelet-client-key=admin.key", "--kubelet-preferred-address-types=InternalIP",
			"--authorization-mode=Node,RBAC", "--enable-admission-plugins=NodeRestriction", "--allow-privileged",
			"--authentication-token-webhook-config-file=review", "--authentication-token-webhook-version=v1", "--authentication-token-webhook-cache-ttl=0"))
	if err == nil {
		err = await(2*time.Minute, p.bindAccessPolicies)
	}
	if err == nil {
		shared := []string{"--kubeconfig=kubeconfig", "--secure-port=0", "--leader-elect=false"}
		err = errors.Join(p.launch(cluster, "kube-scheduler", shared...),
			p.launch(cluster, "kube-controller-manager", append(shared, "--root-ca-file=ca.crt", "--service-account-private-key-file=sa.key")...))
	}
	if err != nil {
		p.stop()
	}
	return err
}

// accessPolicies maps EKS's to the roles that they mirror. The bed grants each through a group of its name.
var accessPolicies = map[string]string{adminPolicy: "cluster-admin", "AmazonEKSAdminPolicy": "admin", "AmazonEKSEditPolicy": "edit",
	"AmazonEKSViewPolicy": "view"}

const adminPolicy = "AmazonEKSClusterAdminPolicy"

func (p *controlPlane) bindAccessPolicies(ctx context.Context) error {
	if err := p.client.CoreV1().RESTClient().Get().AbsPath("/readyz").Do(ctx).Error(); err != nil {
		return err
	}
	for name, role := range accessPolicies {
		_, err := p.client.RbacV1().ClusterRoleBindings().Create(ctx, &rbacv1.ClusterRoleBinding{ObjectMeta: metav1.ObjectMeta{Name: "eks:" + name},
			RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: role}, Subjects: []rbacv1.Subject{{Kind: "Group", Name: "eks:" + name}}}, metav1.CreateOptions{})
		if err != nil && !apierrors.IsAlreadyExists(err) {
			return err
		}
	}
	return nil
}

func (p *controlPlane) launch(cluster Cluster, program string, args ...string) error {
	log, err := os.Create(filepath.Join(p.bed.dir, cluster.Name+"-"+program+".log"))
	if err != nil {
		return err
	}
	defer log.Close()
	command := exec.Command(p.bed.program(cluster.Version, program), args...)
	command.Dir, command.Env, command.Stdout, command.Stderr = p.dir, []string{}, log, log
	if err := command.Start(); err != nil {
		return err
	}
	p.processes = append(p.processes, command)
	return nil
}

func (p *controlPlane) stop() {
	for _, command := range p.processes {
		_ = command.Process.Kill()
		_ = command.Wait()
	}
	p.processes = nil
}
