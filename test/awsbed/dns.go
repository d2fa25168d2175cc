package awsbed

import (
	"net"
	"net/netip"
	"strings"

	"golang.org/x/net/dns/dnsmessage"
)

// startDNS is the VPC's resolver. It asks no other.
func (b *Bed) startDNS() {
	conn, err := net.ListenPacket("udp4", b.Gateway()+":53")
	b.check(err)
	b.t.Cleanup(func() { conn.Close() })
	go func() {
		for packet := make([]byte, 1500); ; {
			size, from, err := conn.ReadFrom(packet)
			if err != nil {
				return
			}
			var message dnsmessage.Message
			if message.Unpack(packet[:size]) != nil || len(message.Questions) != 1 {
				continue
			}
			if answer, err := b.answerDNS(message.ID, message.Questions[0]).Pack(); err == nil {
				_, _ = conn.WriteTo(answer, from)
			}
		}
	}()
}

func (b *Bed) answerDNS(id uint16, question dnsmessage.Question) *dnsmessage.Message {
	answer := &dnsmessage.Message{Header: dnsmessage.Header{ID: id, Response: true, RecursionAvailable: true}, Questions: []dnsmessage.Question{question}}
	address, err := netip.ParseAddr(b.resolve(strings.ToLower(strings.TrimSuffix(question.Name.String(), "."))))
	if err != nil {
		answer.RCode = dnsmessage.RCodeNameError
	} else if question.Type == dnsmessage.TypeA {
		answer.Answers = []dnsmessage.Resource{{Header: dnsmessage.ResourceHeader{Name: question.Name, Class: question.Class, TTL: 5},
			Body: &dnsmessage.AResource{A: address.As4()}}}
	}
	return answer
}

func (b *Bed) resolve(host string) string {
	n := b.network
	n.mu.Lock()
	defer n.mu.Unlock()
	if address, known := n.names[host]; known {
		return address
	} else if strings.HasSuffix(host, ".amazonaws.com") {
		return b.Gateway()
	} else if short, isInstance := strings.CutSuffix(host, "."+Region+".compute.internal"); isInstance {
		return strings.ReplaceAll(strings.TrimPrefix(short, "ip-"), "-", ".")
	}
	return ""
}
