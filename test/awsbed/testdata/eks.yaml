Resources:
  Cluster:
    Type: AWS::EKS::Cluster
    Properties:
      Name: managed
      Version: "1.34"
      RoleArn: arn:aws:iam::111122223333:role/node
      ResourcesVpcConfig: {SubnetIds: [{"Fn::ImportValue": A}, {"Fn::ImportValue": B}], EndpointPrivateAccess: true, EndpointPublicAccess: false}
      AccessConfig: {AuthenticationMode: API}
  Nodes:
    Type: AWS::EKS::AccessEntry
    Properties: {ClusterName: {Ref: Cluster}, PrincipalArn: "arn:aws:iam::111122223333:role/node", Type: EC2_LINUX}
Outputs:
  A: {Value: {"Fn::ImportValue": A}}
  Endpoint: {Value: {"Fn::GetAtt": [Cluster, Endpoint]}}
  CA: {Value: {"Fn::GetAtt": [Cluster, CertificateAuthorityData]}}
