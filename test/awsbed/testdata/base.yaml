Parameters:
  Range: {Type: String}
  Most: {Type: String, Default: "2"}
  Image: {Type: "AWS::SSM::Parameter::Value<String>", Default: /aws/service/debian/release/13/latest/amd64}
Resources:
  VPC: {Type: "AWS::EC2::VPC", Properties: {CidrBlock: {Ref: Range}}}
  A:
    Type: AWS::EC2::Subnet
    Properties: {VpcId: {Ref: VPC}, AvailabilityZone: eu-west-1a, CidrBlock: {"Fn::Select": [0, {"Fn::Cidr": [{Ref: Range}, 2, 8]}]}}
  B:
    Type: AWS::EC2::Subnet
    Properties: {VpcId: {Ref: VPC}, AvailabilityZone: eu-west-1b, CidrBlock: {"Fn::Select": [1, {"Fn::Cidr": [{Ref: Range}, 2, 8]}]}}
  Routes: {Type: "AWS::EC2::RouteTable", Properties: {VpcId: {Ref: VPC}}}
  RoutesOfA: {Type: "AWS::EC2::SubnetRouteTableAssociation", Properties: {SubnetId: {Ref: A}, RouteTableId: {Ref: Routes}}}
  S3:
    Type: AWS::EC2::VPCEndpoint
    Properties: {VpcId: {Ref: VPC}, ServiceName: com.amazonaws.eu-west-1.s3, VpcEndpointType: Gateway, RouteTableIds: [{Ref: Routes}]}
  Role:
    Type: AWS::IAM::Role
    Properties:
      RoleName: node
      AssumeRolePolicyDocument: {Version: "2012-10-17", Statement: [{Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: [ec2.amazonaws.com, eks.amazonaws.com]}}]}
      ManagedPolicyArns: ["arn:aws:iam::aws:policy/AmazonEKSWorkerNodePolicy"]
      Policies:
        - PolicyName: own
          PolicyDocument: {Version: "2012-10-17", Statement: [{Effect: Allow, Action: "s3:PutObject", Resource: "arn:aws:s3:::bucket/${aws:userid}"}]}
  Profile: {Type: "AWS::IAM::InstanceProfile", Properties: {InstanceProfileName: node, Roles: [{Ref: Role}]}}
  Launch:
    Type: AWS::EC2::LaunchTemplate
    Properties:
      LaunchTemplateData:
        ImageId: {Ref: Image}
        InstanceType: t3.large
        IamInstanceProfile: {Name: {Ref: Profile}}
        UserData: {"Fn::Base64": {"Fn::Sub": "#!/bin/sh\necho ${Most} >>/var/booted\n"}}
  Group:
    Type: AWS::AutoScaling::AutoScalingGroup
    Properties:
      MinSize: "0"
      MaxSize: {Ref: Most}
      VPCZoneIdentifier: [{Ref: A}]
      LaunchTemplate: {LaunchTemplateId: {Ref: Launch}, Version: {"Fn::GetAtt": [Launch, LatestVersionNumber]}}
      Tags: [{Key: slipway/pool, Value: web, PropagateAtLaunch: true}]
Outputs:
  A: {Value: {Ref: A}, Export: {Name: A}}
  B: {Value: {Ref: B}, Export: {Name: B}}
