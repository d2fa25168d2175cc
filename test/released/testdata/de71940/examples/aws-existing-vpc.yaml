# A cluster on EC2 in a VPC that exists, with a private API.
apiVersion: slipway/v1
kind: Cluster
metadata: {name: staging}
spec:
  state: s3://acme-slipway
  provider:
    aws:
      region: eu-west-1
      network:
        vpcID: vpc-0123456789abcdef0
        subnetIDs: [subnet-0123456789abcdef0, subnet-0123456789abcdef1]
  kubernetes: {version: "1.36"}
  controlPlane:
    endpoint: {internal: true, name: api.staging.example.com}
  pools:
    - {name: workers, count: 2, image: ubuntu, securityGroupIDs: [sg-0123456789abcdef0]}
