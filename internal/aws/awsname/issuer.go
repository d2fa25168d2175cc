package awsname

import "slipway/internal/node/revision"

// The two objects of an issuer's bucket, which anybody may read.
const (
	DiscoveryKey = ".well-known/openid-configuration"
	KeysKey      = "openid/v1/jwks"
)

// TokenAudience is that of a token for STS.
const TokenAudience = "sts.amazonaws.com"

// Issuer returns the bucket that publishes the public keys of the cluster whose state lies in the folder.
func (f Folder) Issuer() Folder {
	return Folder{Region: f.Region, Bucket: "slipway-issuer-" + revision.Hash([]string{f.Region, f.Bucket, f.Prefix})}
}

// IssuerURL is what that cluster's tokens name as their issuer.
func (f Folder) IssuerURL() string {
	return "https://" + f.Issuer().Bucket + "." + Host("s3", f.Region)
}
