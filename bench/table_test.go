package main

import (
	"strings"
	"testing"
)

func TestARowIsJudgedByItsMedians(t *testing.T) {
	measured := figures{"ours": {9, 1, 2}, "theirs": {12, 4}}
	for want, r := range map[string]row{
		"|2 s|8 s|0.25|0.25|yes": {figure: "ours", against: "theirs", unit: "s", limit: 0.25},
		"|2 s|8 s|0.25|0.2|NO":   {figure: "ours", against: "theirs", unit: "s", limit: 0.2},
		"|2 s|||1 s|NO":          {figure: "ours", unit: "s", limit: 1},
		"|8||||":                 {figure: "theirs"},
		"|||||not measured":      {figure: "ours", against: "failed", limit: 1},
	} {
		if got := strings.Join(measured.cells(r), "|"); got != want {
			t.Errorf("%+v:\n got: %s\nwant: %s", r, got, want)
		}
	}
}

func TestRowsArePickedByName(t *testing.T) {
	if rows, err := pick("size, plan"); err != nil || len(rows) != 2 || rows[0].name != "plan" || rows[1].name != "size" {
		t.Errorf("got %v, %v", rows, err)
	}
	if _, err := pick("plans"); err == nil || !strings.HasPrefix(err.Error(), `there is no row "plans"; choose from create, flag,`) {
		t.Errorf("got %v", err)
	}
}
