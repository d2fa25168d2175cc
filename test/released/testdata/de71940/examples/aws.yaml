# A first cluster on EC2. Put in a bucket name and an address range of your own.
apiVersion: slipway/v1
kind: Cluster
metadata: {name: first}
spec:
  state: s3://acme-slipway
  provider:
    aws:
      region: eu-west-1
      network: {sharedNAT: true, apiAccess: [203.0.113.0/24]}
  kubernetes: {version: "1.36"}
  platform: {storage: true}
  pools:
    - {name: workers, count: 2}
