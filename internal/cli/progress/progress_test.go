package progress

import (
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/clipperhouse/displaywidth"
)

var (
	now   = time.Unix(1000, 0)
	tasks = []task{
		{"dev-control-plane-1", "restarting kube-apiserver", now.Add(-75 * time.Second)},
		{"dev-workers-1", "hook\t登録\r\nsecond line", now.Add(-3 * time.Second)},
		{"dev-workers-2", "booting", now},
	}
)

func TestLiveLinesAreAlignedAndKeepTheirClock(t *testing.T) {
	for _, c := range []struct {
		width, height int
		want          string
	}{
		{80, 24, "⠋ dev-control-plane-1  restarting kube-apiserver 1m15s\n⠋ dev-workers-1        hook 登録 3s\n⠋ dev-workers-2        booting 0s"},
		{40, 4, "⠋ dev-control-plane-1  restartin… 1m15s\n  and 2 more"},
		{20, 24, "⠋ dev-contro… 1m15s\n⠋ dev-workers-1 3s\n⠋ dev-workers-2 0s"},
	} {
		if got := strings.Join(frame(io.Discard, tasks, c.width, c.height, now), "\n"); got != c.want {
			t.Errorf("%dx%d:\n%s\nwant:\n%s", c.width, c.height, got, c.want)
		}
	}
}

func TestLiveLinesFitEveryTerminal(t *testing.T) {
	for width := 2; width < 60; width++ {
		for height := 2; height < 7; height++ {
			lines := frame(io.Discard, tasks, width, height, now)
			if len(lines) == 0 || len(lines) >= height {
				t.Errorf("%dx%d: %d lines", width, height, len(lines))
			}
			for _, line := range lines {
				if displaywidth.String(line) >= width {
					t.Errorf("%dx%d: %q is too wide", width, height, line)
				}
			}
		}
	}
}

func TestOffATerminalEachNewMessageIsAPlainLine(t *testing.T) {
	var out strings.Builder
	board := New(&out)
	board.Progress("a", "booting")
	board.Progress("a", "booting")
	board.Warn("slow")
	board.Done("a", "Ready")
	board.Done("b", "")
	board.Clear()
	if want := "a: booting\nwarning: slow\na: Ready\n"; out.String() != want {
		t.Errorf("got %q, want %q", out.String(), want)
	}
}

func TestALogIsNeverSilentForLongWhileThereIsWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		board := New(&out)
		board.Progress("a", "booting")
		time.Sleep(10 * time.Second)
		board.Progress("b", "draining")
		time.Sleep(10 * time.Second)
		board.Progress("b", "draining")
		time.Sleep(10 * time.Second)
		board.Done("b", "")
		time.Sleep(20 * time.Second)
		board.Done("a", "Ready")
		time.Sleep(time.Minute)
		board.Clear()
		if want := "a: booting\nb: draining\nb: draining (15s so far)\na: booting (40s so far)\na: Ready\n"; out.String() != want {
			t.Errorf("got:\n%s", &out)
		}
	})
}
