package awsbed

import (
	"encoding/json"
	"fmt"
	"testing"
)

func TestPolicyEvaluation(t *testing.T) {
	const (
		allowed, unmatched, denied = "<nil>", "no identity-based policy allows it", "an identity-based policy denies it explicitly"
		all                        = `{"Effect":"Allow","Action":"*","Resource":"*"}`
	)
	on := func(resource string) string {
		return `{"Effect":"Allow","Action":"s3:Put*","Resource":` + resource + `}`
	}
	when := func(condition string) string { return on(`"*","Condition":` + condition) }
	asked := access{"s3:PutObject", "arn:aws:s3:::b/hosts/AROA1:i-1", map[string]string{"aws:userid": "AROA1:i-1", "aws:resourcetag/pool": "web", "aws:securetransport": "true", "any": "*"}}
	for statements, want := range map[string]string{
		`[]`: unmatched,
		all:  allowed,
		`{"Effect":"Allow","Action":["S3:putobject"],"Resource":"*"}`:              allowed,
		`{"Effect":"Allow","Action":"s3:Put","Resource":"*"}`:                      unmatched,
		`{"Effect":"Allow","NotAction":"s3:*","Resource":"*"}`:                     unmatched,
		`{"Effect":"Allow","NotAction":"iam:*","Resource":"*"}`:                    allowed,
		`{"Effect":"Allow","Action":"*"}`:                                          unmatched,
		`[{"Effect":"Deny","Action":"s3:*","Resource":"*"},` + all + `]`:           denied,
		`[` + all + `,{"Effect":"Deny","Action":"*","NotResource":"arn:*:::c/*"}]`: denied,
		`[` + all + `,{"Effect":"Deny","Action":"*","NotResource":"arn:*:::b/*"}]`: allowed,
		on(`"arn:aws:s3:::b"`):                                                              unmatched,
		on(`"arn:aws:s3:::B/*"`):                                                            unmatched,
		on(`"arn:aws:s3:::./*"`):                                                            unmatched,
		on(`["arn:aws:s3:::c/*","arn:aws:s3:::?/*"]`):                                       allowed,
		on(`"arn:aws:s3:::b/hosts/${aws:userid}"`):                                          allowed,
		on(`"arn:aws:s3:::b/${aws:userid}"`):                                                unmatched,
		on(`"arn:aws:s3:::b/${aws:username}*"`):                                             unmatched,
		on(`"arn:aws:s3:::b/${any}"`):                                                       unmatched,
		on(`"arn:aws:s3:::b/${*}"`):                                                         unmatched,
		when(`{"StringEquals":{"aws:ResourceTag/pool":["db","web"]}}`):                      allowed,
		when(`{"StringEquals":{"aws:ResourceTag/pool":"w*"}}`):                              unmatched,
		when(`{"StringEquals":{"aws:ResourceTag/pool":"web","aws:userid":"x"}}`):            unmatched,
		when(`{"StringLike":{"aws:ResourceTag/pool":"w*"}}`):                                allowed,
		when(`{"StringLike":{"s3:prefix":"*"}}`):                                            unmatched,
		when(`{"StringLikeIfExists":{"s3:prefix":"a"}}`):                                    allowed,
		when(`{"StringNotEquals":{"aws:ResourceTag/pool":"web"}}`):                          unmatched,
		when(`{"StringNotEquals":{"s3:prefix":"a"}}`):                                       allowed,
		when(`{"ForAllValues:StringEquals":{"aws:TagKeys":"a"}}`):                           allowed,
		when(`{"ForAnyValue:StringEquals":{"aws:TagKeys":"a"}}`):                            unmatched,
		when(`{"Null":{"aws:ResourceTag/pool":false},"Bool":{"aws:SecureTransport":true}}`): allowed,
		when(`{"Null":{"aws:ResourceTag/pool":"true"}}`):                                    unmatched,
		when(`{"IpAddress":{"aws:SourceIp":"10.0.0.0/8"}}`):                                 "the test bed does not know the condition IpAddress",
	} {
		var p policy
		if err := json.Unmarshal([]byte(`{"Version":"2012-10-17","Statement":`+statements+`}`), &p); err != nil {
			t.Fatal(statements, err)
		}
		if got := fmt.Sprint(evaluate([]policy{p}, asked)); got != want {
			t.Errorf("%s:\n got: %s\nwant: %s", statements, got, want)
		}
	}
}

func TestAPolicyWithoutAVersionHasNoVariables(t *testing.T) {
	p := policy{Statement: []statement{{Effect: "Allow", Action: []string{"*"}, Resource: []string{"${aws:userid}"}}}}
	if evaluate([]policy{p}, access{"s3:GetObject", "me", map[string]string{"aws:userid": "me"}}) == nil {
		t.Error("the variable was filled in")
	}
}
