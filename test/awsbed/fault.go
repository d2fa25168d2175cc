package awsbed

import (
	"cmp"
	"encoding/json"
	"fmt"
	"html"
	"net/http"
	"slices"
)

// fault is an error of AWS's.
type fault struct {
	status        int
	code, message string
}

func speaksJSON(service string) bool {
	return slices.Contains([]string{"secretsmanager", "ssm", "kms", "ecr", "eks", "sqs", "events", "servicequotas", "pricing"}, service)
}

func denial(service, message string) *fault {
	if speaksJSON(service) {
		return &fault{http.StatusBadRequest, "AccessDeniedException", message}
	}
	return &fault{http.StatusForbidden, cmp.Or(map[string]string{"ec2": "UnauthorizedOperation"}[service], "AccessDenied"), message}
}

func throttling(service string) *fault {
	if code, differs := map[string]string{"ec2": "RequestLimitExceeded", "s3": "SlowDown"}[service]; differs {
		return &fault{http.StatusServiceUnavailable, code, "Please reduce your request rate."}
	} else if speaksJSON(service) {
		return &fault{http.StatusBadRequest, "ThrottlingException", "Rate exceeded"}
	}
	return &fault{http.StatusBadRequest, "Throttling", "Rate exceeded"}
}

func (f *fault) write(w http.ResponseWriter, r *http.Request, service string) {
	w.WriteHeader(f.status)
	inner := fmt.Sprintf("<Error><Code>%s</Code><Message>%s</Message></Error>", f.code, html.EscapeString(f.message))
	switch {
	case speaksJSON(service):
		_ = json.NewEncoder(w).Encode(map[string]string{"__type": f.code, "message": f.message})
	case r.Header.Get("Accept") == "application/json":
		_ = json.NewEncoder(w).Encode(map[string]any{"Error": map[string]string{"Code": f.code, "Message": f.message}})
	case service == "s3":
		fmt.Fprint(w, inner)
	case service == "ec2":
		fmt.Fprint(w, "<Response><Errors>"+inner+"</Errors></Response>")
	default:
		fmt.Fprint(w, "<ErrorResponse>"+inner+"</ErrorResponse>")
	}
}
