package pki

import (
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
)

// Kubeconfig returns a config with one context, called name.
func Kubeconfig(name string, cluster *api.Cluster, user *api.AuthInfo) *api.Config {
	return &api.Config{
		Clusters:       map[string]*api.Cluster{name: cluster},
		AuthInfos:      map[string]*api.AuthInfo{name: user},
		Contexts:       map[string]*api.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	}
}

// FileKubeconfig returns a config that names its certificate by path, so that
// its reader picks up a renewed one without a restart.
func FileKubeconfig(server, caFile, certFile, keyFile string) []byte {
	data, err := clientcmd.Write(*Kubeconfig("default", &api.Cluster{Server: server, CertificateAuthority: caFile},
		&api.AuthInfo{ClientCertificate: certFile, ClientKey: keyFile}))
	if err != nil {
		panic(err) // Only an extension could cause it.
	}
	return data
}
