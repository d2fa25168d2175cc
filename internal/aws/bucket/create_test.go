package bucket

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
)

func TestOnlyAnUntrueAbsenceIsTriedAgain(t *testing.T) {
	for _, c := range []struct {
		code, name string
		isYoung    bool
		calls      int
	}{{"NoSuchKey", "written", true, 3}, {"NoSuchBucket", "other", true, 3}, {"NoSuchKey", "other", true, 1}, {"NoSuchKey", "written", false, 1}} {
		synctest.Test(t, func(t *testing.T) {
			f, calls := &Folder{young: &youngBucket{}}, 0
			f.young.isSo.Store(c.isYoung)
			f.young.written.Store(f.Key("written"), true)
			_, _ = patiently(t.Context(), f, c.name, func(context.Context, *int, ...func(*s3.Options)) (*int, error) {
				calls++
				if calls < 3 {
					return nil, &smithy.GenericAPIError{Code: c.code}
				}
				return &calls, nil
			}, nil)
			if calls != c.calls {
				t.Errorf("%+v: got %d calls", c, calls)
			}
		})
	}
}
