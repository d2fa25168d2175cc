package protocol

// Each node reaches the API through a balancer of its own, so a Revision holds
// no addresses and no node depends on any one other.
const (
	APIServerPort = "6443"
	BalancerPort  = "7445"
	APIAddress    = "127.0.0.1:" + BalancerPort
	// JoinPort is where control-plane nodes on EC2 admit workers.
	JoinPort = "7446"
	// HoldingProxyAddress is where a lone control plane's controllers wait while its API server restarts.
	HoldingProxyAddress = "127.0.0.1:7447"
	// IdentityWebhookPort is where each API server on EC2 finds the webhook that gives pods their roles. Its metrics take the next port.
	IdentityWebhookPort = 7448
	// DefaultMetricsPort is where an agent serves its metrics, if the spec asks for them.
	DefaultMetricsPort = 7450
	// BackupCopyPort is where an agent takes copies of backups, on its loopback. They come through kubelet.
	BackupCopyPort = 7451
)
