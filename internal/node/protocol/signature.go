package protocol

import (
	"crypto/ed25519"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"

	"slipway/internal/node/revision"
)

// Many controllers may write Nodes or Secrets. So a node takes an order or a
// payload from the Kubernetes API only if the CLI has signed it.

// SigningKey signs orders and payloads.
type SigningKey ed25519.PrivateKey

// PublicKey verifies them.
type PublicKey []byte

// Public returns the key that nodes get.
func (k SigningKey) Public() PublicKey {
	return PublicKey(ed25519.PrivateKey(k).Public().(ed25519.PublicKey))
}

func (k PublicKey) verifies(message, signature []byte) bool {
	return len(k) == ed25519.PublicKeySize && ed25519.Verify(ed25519.PublicKey(k), message, signature)
}

// orderMessage has the node's name and the Number, so that an order holds for no other node and in no other protocol.
func orderMessage(node, order string) []byte {
	return []byte("slipway order " + Number + "\n" + node + "\n" + order)
}

func payloadMessage(packed []byte) []byte { return append([]byte("slipway payload\n"), packed...) }

// SignOrder returns the annotations that give a node an order.
func (k SigningKey) SignOrder(node string, order Order) map[string]string {
	text, _ := json.Marshal(order) // Plain data.
	signature := ed25519.Sign(ed25519.PrivateKey(k), orderMessage(node, string(text)))
	return map[string]string{OrderAnnotation: string(text), SignatureAnnotation: base64.StdEncoding.EncodeToString(signature)}
}

// VerifyOrder reads what SignOrder wrote.
func (k PublicKey) VerifyOrder(node string, annotations map[string]string) (order Order, err error) {
	signature, _ := base64.StdEncoding.DecodeString(annotations[SignatureAnnotation]) // A damaged one verifies nothing.
	if !k.verifies(orderMessage(node, annotations[OrderAnnotation]), signature) {
		return order, errors.New("it is not signed with this cluster's key, or is in another protocol")
	}
	err = json.Unmarshal([]byte(annotations[OrderAnnotation]), &order)
	return order, err
}

// SignPayload returns the data of the Secret that carries a Revision.
func (k SigningKey) SignPayload(r *revision.Revision) (map[string][]byte, error) {
	packed, err := r.Pack()
	return map[string][]byte{PayloadKey: packed, SignatureKey: ed25519.Sign(ed25519.PrivateKey(k), payloadMessage(packed))}, err
}

// VerifyPayload reads what SignPayload wrote, which must be the Revision called id.
func (k PublicKey) VerifyPayload(id string, data map[string][]byte) (*revision.Revision, error) {
	if !k.verifies(payloadMessage(data[PayloadKey]), data[SignatureKey]) {
		return nil, fmt.Errorf("the stored Revision %s is not signed with this cluster's key", id)
	}
	r, err := revision.Unpack(data[PayloadKey])
	if err == nil && r.ID != id {
		return nil, fmt.Errorf("the Secret of Revision %s holds Revision %s", id, r.ID)
	}
	return r, err
}

func reportMessage(node, report string) []byte {
	return []byte("slipway report\n" + node + "\n" + report)
}

// SignReport returns the annotations with which a node answers. Its key is the node's own.
func (k SigningKey) SignReport(node string, report Report) map[string]string {
	text, _ := json.Marshal(report) // Plain data.
	signature := ed25519.Sign(ed25519.PrivateKey(k), reportMessage(node, string(text)))
	return map[string]string{
		ReportAnnotation:          string(text),
		ReportSignatureAnnotation: base64.StdEncoding.EncodeToString(signature),
		NumberAnnotation:          Number,
	}
}

// VerifyReport reads what SignReport wrote. It returns the zero value for anything else.
func (k PublicKey) VerifyReport(node string, annotations map[string]string) (report Report) {
	signature, _ := base64.StdEncoding.DecodeString(annotations[ReportSignatureAnnotation]) // A damaged one verifies nothing.
	if k.verifies(reportMessage(node, annotations[ReportAnnotation]), signature) {
		_ = json.Unmarshal([]byte(annotations[ReportAnnotation]), &report) // The node wrote it.
	}
	return report
}

// BackupCopy describes a backup that a control-plane node sends to another node.
type BackupCopy struct {
	To     string `json:"to"`
	Name   string `json:"name"`
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"`
	Keep   int    `json:"keep"`
	// Signature keeps the users of that node from pushing its copies out.
	Signature []byte `json:"signature,omitempty"`
}

func (c BackupCopy) message() []byte {
	return fmt.Appendf(nil, "slipway backup\n%q %q %d %q %d", c.To, c.Name, c.Size, c.SHA256, c.Keep)
}

// SignCopy returns it with its Signature.
func (k SigningKey) SignCopy(c BackupCopy) BackupCopy {
	c.Signature = ed25519.Sign(ed25519.PrivateKey(k), c.message())
	return c
}

// VerifiesCopy reports whether SignCopy returned it.
func (k PublicKey) VerifiesCopy(c BackupCopy) bool { return k.verifies(c.message(), c.Signature) }
