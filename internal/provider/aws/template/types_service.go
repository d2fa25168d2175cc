package template

// The properties of buckets, queues and event rules.

type bucket struct {
	BucketName  string
	PublicBlock publicBlock `json:"PublicAccessBlockConfiguration"`
}

type publicBlock struct {
	BlockPublicAcls, IgnorePublicAcls, BlockPublicPolicy, RestrictPublicBuckets bool
}

type bucketPolicy struct {
	Bucket         Value
	PolicyDocument document
}

type queue struct {
	QueueName              string
	MessageRetentionPeriod int
	SqsManagedSseEnabled   bool
}

type queuePolicy struct {
	Queue          Value
	PolicyDocument document
}

type eventRule struct {
	Name         string
	EventPattern map[string][]string
	Targets      []eventTarget
}

type eventTarget struct {
	ID  string `json:"Id"`
	Arn Value
}

func (bucket) kind() string       { return "S3::Bucket" }
func (bucketPolicy) kind() string { return "S3::BucketPolicy" }
func (queue) kind() string        { return "SQS::Queue" }
func (queuePolicy) kind() string  { return "SQS::QueueInlinePolicy" }
func (eventRule) kind() string    { return "Events::Rule" }
