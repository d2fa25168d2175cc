package pki

import (
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"errors"
	"math/big"

	"k8s.io/client-go/util/keyutil"
)

// Discovery returns the OpenID configuration of an issuer of service accounts' tokens.
func Discovery(issuer, keysURL string) []byte {
	document, _ := json.Marshal(map[string]any{ // Plain data.
		"issuer": issuer, "jwks_uri": keysURL, "authorization_endpoint": "urn:kubernetes:programmatic_authorization",
		"response_types_supported": []string{"id_token"}, "subject_types_supported": []string{"public"},
		"id_token_signing_alg_values_supported": []string{"RS256"}, "claims_supported": []string{"sub", "iss"}})
	return document
}

// KeySet returns public keys as a JWKS, each under the id that the API server gives it in tokens.
func KeySet(publicKeysPEM []byte) ([]byte, error) {
	parsed, err := keyutil.ParsePublicKeysPEM(publicKeysPEM)
	if err != nil {
		return nil, err
	}
	var keys []map[string]string
	for _, each := range parsed {
		key, isRSA := each.(*rsa.PublicKey)
		if !isRSA {
			return nil, errors.New("the key of service accounts is no RSA key")
		}
		der, err := x509.MarshalPKIXPublicKey(key)
		if err != nil {
			return nil, err
		}
		id, encode := sha256.Sum256(der), base64.RawURLEncoding.EncodeToString
		keys = append(keys, map[string]string{"kty": "RSA", "use": "sig", "alg": "RS256",
			"kid": encode(id[:]), "n": encode(key.N.Bytes()), "e": encode(big.NewInt(int64(key.E)).Bytes())})
	}
	return json.Marshal(map[string]any{"keys": keys})
}
