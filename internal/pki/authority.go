// Package pki makes a cluster's keys and certificates.
package pki

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"time"

	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// The authorities of a cluster, by the stems of their files in kubeadm's layout.
const (
	ClusterCA    = "ca"
	EtcdCA       = "etcd/ca"
	FrontProxyCA = "front-proxy-ca"
)

// AuthorityLifetime is how long a cluster's CAs last.
const AuthorityLifetime = 10 * 365 * 24 * time.Hour

// Backdating lets machines whose clock is a little behind accept a new certificate.
const Backdating = 5 * time.Minute

// Keys holds PEM files by their paths in a PKI directory.
type Keys map[string][]byte

// NewKeys makes those of a new cluster.
func NewKeys() (Keys, error) {
	keys := Keys{}
	return keys, errors.Join(keys.addAuthorities(), keys.addServiceAccountKey(), keys.AddLoginKey())
}

func (k Keys) addAuthorities() error {
	for stem, name := range map[string]string{ClusterCA: "kubernetes", EtcdCA: "etcd-ca", FrontProxyCA: "front-proxy-ca"} {
		keyPEM, key, err := NewKey()
		if err != nil {
			return err
		}
		template := newTemplate(pkix.Name{CommonName: name}, AuthorityLifetime)
		template.IsCA, template.KeyUsage = true, x509.KeyUsageCertSign|x509.KeyUsageDigitalSignature
		k[stem+".key"] = keyPEM
		if k[stem+".crt"], err = sign(template, template, key.Public(), key); err != nil {
			return err
		}
	}
	return nil
}

// Tokens are signed with RSA because not every OIDC consumer takes anything else.
func (k Keys) addServiceAccountKey() error {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return err
	}
	if k["sa.key"], err = keyutil.MarshalPrivateKeyToPEM(key); err != nil {
		return err
	}
	k["sa.pub"], err = PublicKeyPEM(key)
	return err
}

// Subject is whom a certificate is for.
type Subject struct {
	Name   string
	Groups []string
	// Hosts, the names and addresses that it serves, make it a server's certificate.
	Hosts  []string
	Client bool
}

// Issue signs a certificate with one of the authorities.
func (k Keys) Issue(authority string, subject Subject, key crypto.PublicKey, lifetime time.Duration) ([]byte, error) {
	issuer, err := ParseCertificate(k[authority+".crt"])
	if err != nil {
		return nil, fmt.Errorf("%s.crt: %w", authority, err)
	}
	signer, err := ParseKey(k[authority+".key"])
	if err != nil {
		return nil, fmt.Errorf("%s.key: %w", authority, err)
	}
	template := newTemplate(pkix.Name{CommonName: subject.Name, Organization: subject.Groups}, lifetime)
	if template.NotAfter.After(issuer.NotAfter) {
		template.NotAfter = issuer.NotAfter
	}
	if subject.Client {
		template.ExtKeyUsage = append(template.ExtKeyUsage, x509.ExtKeyUsageClientAuth)
	}
	if len(subject.Hosts) > 0 {
		template.ExtKeyUsage = append(template.ExtKeyUsage, x509.ExtKeyUsageServerAuth)
	}
	for _, host := range subject.Hosts {
		if address := net.ParseIP(host); address != nil {
			template.IPAddresses = append(template.IPAddresses, address)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	return sign(template, issuer, key, signer)
}

// Credential makes a new key and a client certificate for it.
func (k Keys) Credential(user string, groups []string, lifetime time.Duration) (certPEM, keyPEM []byte, err error) {
	keyPEM, key, err := NewKey()
	if err != nil {
		return nil, nil, err
	}
	certPEM, err = k.Issue(ClusterCA, Subject{Name: user, Groups: groups, Client: true}, key.Public(), lifetime)
	return certPEM, keyPEM, err
}

func newTemplate(name pkix.Name, lifetime time.Duration) *x509.Certificate {
	now := time.Now()
	return &x509.Certificate{Subject: name, NotBefore: now.Add(-Backdating), NotAfter: now.Add(lifetime),
		KeyUsage: x509.KeyUsageDigitalSignature, BasicConstraintsValid: true}
}

func sign(template, issuer *x509.Certificate, key crypto.PublicKey, signer crypto.Signer) ([]byte, error) {
	der, err := x509.CreateCertificate(rand.Reader, template, issuer, key, signer)
	return pem.EncodeToMemory(&pem.Block{Type: cert.CertificateBlockType, Bytes: der}), err
}

// ParseCertificate reads the first certificate of a PEM file.
func ParseCertificate(data []byte) (*x509.Certificate, error) {
	certificates, err := cert.ParseCertsPEM(data)
	if err != nil {
		return nil, errors.New("holds no certificate")
	}
	return certificates[0], nil
}

// HasIssued reports whether a certificate is from the one of an authority's keys that signs now.
func (k Keys) HasIssued(authority string, leaf *x509.Certificate) bool {
	issuer, err := ParseCertificate(k[authority+".crt"])
	return err == nil && leaf.CheckSignatureFrom(issuer) == nil
}
