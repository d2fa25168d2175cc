package awsbed

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strings"
	"time"

	"slipway/internal/pki"
)

func (b *Bed) startFront() {
	own := http.NewServeMux()
	own.HandleFunc("POST /-/eks/{action}", b.serveEKS)
	own.HandleFunc("POST /-/call/{action}", b.serveCall)
	own.HandleFunc("POST /-/review/{cluster}", b.serveTokenReview)
	b.front = "http://" + b.serve(b.listen("127.0.0.1:0"), func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/-/") {
			own.ServeHTTP(w, r)
		} else {
			b.serveAWS(w, r)
		}
	})
	registry := b.newRegistry()
	b.serve(tls.NewListener(b.listen(b.Gateway()+":443"), &tls.Config{GetCertificate: b.certificate}), func(w http.ResponseWriter, r *http.Request) {
		b.demandRoute(r)
		if r.Host == ECR {
			registry(w, r)
		} else {
			b.serveAWS(w, r)
		}
	})
	b.check(b.network.name(ECR, b.Gateway()))
}

// serveCall is told of a call that a stack makes, and that moto lacks.
func (b *Bed) serveCall(w http.ResponseWriter, r *http.Request) {
	if denied := b.admit(identity{arn: Operator}, access{action: r.PathValue("action"), resource: "*"}); denied != nil {
		http.Error(w, denied.message, http.StatusBadRequest)
		return
	}
	fmt.Fprint(w, "{}")
}

// connKey is that of a request's connection in its context.
type connKey struct{}

func (b *Bed) listen(address string) net.Listener {
	listener, err := net.Listen("tcp4", address)
	b.check(err)
	return listener
}

func (b *Bed) serve(listener net.Listener, handler http.HandlerFunc) string {
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0),
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			return context.WithValue(ctx, connKey{}, conn)
		}}
	go func() { _ = server.Serve(listener) }()
	b.t.Cleanup(func() { server.Close() })
	return listener.Addr().String()
}

func (b *Bed) certificate(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
	if made, ok := b.certificates.Load(hello.ServerName); ok {
		return made.(*tls.Certificate), nil
	}
	made, err := tls.X509KeyPair(issue(b.authority, pki.Subject{Name: "aws", Hosts: []string{hello.ServerName}}))
	b.certificates.Store(hello.ServerName, &made)
	return &made, err
}

func issue(authority pki.Keys, subject pki.Subject) (certPEM, keyPEM []byte) {
	keyPEM, key, err := pki.NewKey()
	return must(authority.Issue(pki.ClusterCA, subject, must(key, err).Public(), 24*time.Hour)), keyPEM
}

var regionalHost = regexp.MustCompile(`^(?:.*?\.)??((?:api|dkr)\.ecr|[a-z0-9-]+)\.` + Region + `\.amazonaws\.com$`)

func source(r *http.Request) string {
	host, _, _ := net.SplitHostPort(r.RemoteAddr)
	return host
}

// demandRoute drops the connection of an instance that has no way to the host.
func (b *Bed) demandRoute(r *http.Request) {
	endpoint := ""
	if match := regionalHost.FindStringSubmatch(r.Host); match != nil {
		endpoint = strings.NewReplacer("api.ecr", "ecr.api", "dkr.ecr", "ecr.dkr").Replace(match[1])
	}
	if instance, ok := b.state().instanceAt(source(r)); ok && !instance.reaches(endpoint) {
		b.record(Call{Caller: instance.ID, Instance: instance.ID, Action: "connect", Resource: r.Host,
			Refusal: "its subnet has no way out, and its VPC no endpoint for that host"})
		panic(http.ErrAbortHandler)
	}
}

func (b *Bed) serveAWS(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	signed, isSigned := signatureOf(r)
	if given := parametersOf(r, body); !isSigned && given.Get("Action") == "AssumeRoleWithWebIdentity" {
		b.serveWebIdentity(w, r, given)
		return
	}
	who, refusal := b.sts.verify(r, body)
	records := b.state
	if who.mayDoAnything() { // To ask for them takes a while.
		records = func() state { return state{} }
	}
	needed := accessesOf(r, signed.service, body, records)
	asked := needed[0]
	if refusal != nil {
		b.record(Call{Caller: source(r), Action: asked.action, Resource: asked.resource, Refusal: refusal.message})
	}
	for _, each := range needed {
		if refusal == nil {
			refusal = b.admit(who, each)
		}
	}
	switch _, action, _ := strings.Cut(asked.action, ":"); {
	case refusal != nil:
		refusal.write(w, r, signed.service)
	case signed.service == "sts":
		answerSTS(w, r, who, action)
	case asked.action == "ec2-instance-connect:OpenTunnel":
		b.serveTunnel(w, r)
	case asked.action == "ecr:GetAuthorizationToken":
		answerRegistryLogin(w, who)
	default:
		r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
		b.forward(w, r, who, asked)
	}
}

// Whoever makes one of these calls finds it done, in the containers too, when it returns.
var awaited = regexp.MustCompile(`^(ec2:(Stop|Start|Reboot|Terminate)Instances|ec2:DescribeInstanceConnectEndpoints|autoscaling:(Terminate|DeleteAuto).*|elasticloadbalancing:Create(LoadBalancer|Listener))$`)

var errHidden = errors.New("who may not list a bucket is not told what it lacks")

func (b *Bed) forward(w http.ResponseWriter, r *http.Request, who identity, asked access) {
	service, _, _ := strings.Cut(asked.action, ":")
	proxy := httputil.ReverseProxy{
		ErrorLog: log.New(io.Discard, "", 0),
		Rewrite: func(p *httputil.ProxyRequest) {
			p.SetURL(&url.URL{Scheme: "http", Host: b.moto})
			p.Out.Header.Set("X-Bed-Service", service)
			p.Out.Header.Del("Expect")
			if service == "s3" {
				p.Out.URL.Path, p.Out.URL.RawPath = "/"+s3Path(r), ""
			}
		},
		ModifyResponse: func(answer *http.Response) error {
			if awaited.MatchString(asked.action) {
				b.sync()
			}
			bucket, _, _ := strings.Cut(asked.resource, "/")
			if asked.action == "s3:GetObject" && answer.StatusCode == http.StatusNotFound &&
				b.authorize(who, access{"s3:ListBucket", bucket, map[string]string{}}) != nil {
				return errHidden
			}
			return nil
		},
		ErrorHandler: func(w http.ResponseWriter, r *http.Request, err error) {
			if errors.Is(err, errHidden) {
				denial(service, err.Error()).write(w, r, service)
			} else {
				(&fault{http.StatusBadGateway, "InternalFailure", fmt.Sprint("moto: ", err)}).write(w, r, service)
			}
		},
	}
	proxy.ServeHTTP(w, r)
}
