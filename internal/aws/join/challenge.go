package join

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"sync"
	"time"
)

const challengeLife = time.Minute

// challenges are good once, for a minute, and only with the process that gave
// them out. Only spent ones take memory, and spending one takes a valid proof.
type challenges struct {
	key string

	mu    sync.Mutex
	spent map[string]time.Time
}

func newChallenges() *challenges { return &challenges{key: rand.Text(), spent: map[string]time.Time{}} }

func (c *challenges) seal(text string) string {
	mac := hmac.New(sha256.New, []byte(c.key))
	mac.Write([]byte(text))
	return fmt.Sprintf("%s:%x", text, mac.Sum(nil))
}

func (c *challenges) issue() string {
	return c.seal(fmt.Sprint(time.Now().Add(challengeLife).Unix(), ".", rand.Text()))
}

// check returns when a challenge of ours runs out.
func (c *challenges) check(challenge string) (time.Time, error) {
	text, _, _ := strings.Cut(challenge, ":")
	digits, _, _ := strings.Cut(text, ".")
	seconds, _ := strconv.ParseInt(digits, 10, 64)
	if end := time.Unix(seconds, 0); hmac.Equal([]byte(challenge), []byte(c.seal(text))) && time.Now().Before(end) {
		return end, nil
	}
	return time.Time{}, errors.New("the challenge is not from this node, or has run out")
}

func (c *challenges) spend(challenge string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.spent, func(_ string, end time.Time) bool { return time.Now().After(end) })
	end, err := c.check(challenge)
	if _, isSpent := c.spent[challenge]; isSpent {
		return errors.New("the request is a replay")
	} else if err == nil {
		c.spent[challenge] = end
	}
	return err
}
