package pki

import (
	"bytes"
	"slices"
	"strings"

	"filippo.io/age"
)

// backupKeyFile has one age key on each line: that of new backups first, and then those of older ones. No node gets it.
const backupKeyFile = "backup.key"

// BackupKeys returns them as age's own program reads them.
func (k Keys) BackupKeys() []byte { return k[backupKeyFile] }

// BackupIdentities returns those that open backups.
func (k Keys) BackupIdentities() []age.Identity {
	identities, _ := age.ParseIdentities(bytes.NewReader(k[backupKeyFile])) // There may be none.
	return identities
}

// BackupRecipient returns the public key to which new backups are encrypted; "" if there is none.
func (k Keys) BackupRecipient() string {
	first, _, _ := strings.Cut(string(k[backupKeyFile]), "\n")
	if identity, err := age.ParseX25519Identity(first); err == nil {
		return identity.Recipient().String()
	}
	return ""
}

// RotateBackupKey makes another for new backups.
func (k Keys) RotateBackupKey() error {
	identity, err := age.GenerateX25519Identity()
	if err == nil {
		k.PreferBackupKeys([]byte(identity.String()))
	}
	return err
}

// EnsureBackupKey makes the first one.
func (k Keys) EnsureBackupKey() error {
	if k[backupKeyFile] != nil {
		return nil
	}
	return k.RotateBackupKey()
}

// PreferBackupKeys adds the keys of a file, before those that there are.
func (k Keys) PreferBackupKeys(file []byte) {
	var lines []string
	for line := range strings.FieldsSeq(string(file) + "\n" + string(k[backupKeyFile])) {
		if !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	if lines != nil {
		k[backupKeyFile] = []byte(strings.Join(lines, "\n") + "\n")
	}
}
