package agent

import (
	"archive/tar"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"slipway/internal/agent/engine"
	"slipway/internal/agent/machine"
	"slipway/internal/atomicfile"
	"slipway/internal/pki"
	"slipway/internal/retry"
	"slipway/internal/revision"
	"slipway/internal/versions"
)

// Observe says how the node is, with no secret in it.
func (a *Agent) Observe(ctx context.Context) (revision.Observation, error) {
	o := revision.Observation{Identity: a.machine.Identity, Agent: installedAgent(), BootID: a.machine.BootID(), Store: stored(), LastBackup: lastBackup()}
	ledger, err := a.engine.Ledger()
	if err != nil {
		return o, err
	}
	o.Revision = ledger.Current.Redacted()
	o.KubeletExpiry, o.Expiry = a.machine.Expiry(ledger.Current)
	o.Enrolled, _ = readJSON(enrolledPath, &struct{}{})
	_, _ = readJSON(bootReportPath, &o.Boot)
	if o.Report, err = a.report(); err != nil {
		return o, err
	}
	o.Facts, err = a.engine.Facts(ctx, ledger)
	return o, err
}

func stored() []string {
	var paths []string
	_ = filepath.WalkDir(revision.StoreDir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}

// report returns the answer to the latest order that the node knows of.
func (a *Agent) report() (revision.Report, error) {
	ledger, err := a.engine.Ledger()
	if err != nil {
		return revision.Report{}, err
	}
	var progress revision.Report
	if _, _ = readJSON(progressPath, &progress); progress.Sequence > ledger.Report.Sequence {
		return progress, nil
	}
	var inbox revision.Delivery
	if _, _ = readJSON(inboxPath, &inbox); inbox.Order.Sequence > ledger.Report.Sequence {
		return revision.Report{Sequence: inbox.Order.Sequence, Phase: revision.Working, Message: revision.NotPickedUp}, nil
	}
	return ledger.Report, nil
}

// Submit hands the service an order without the API.
func Submit(ctx context.Context, delivery revision.Delivery) error {
	if delivery.Revision != nil {
		if err := revision.CheckFormat("the Revision", delivery.Revision.Format, revision.Format); err != nil {
			return err
		}
	}
	if err := writeJSON(inboxPath, delivery); err != nil {
		return err
	}
	ringDoorbell(ctx)
	return nil
}

// Follow tells each new report, until an order has its final one.
func (a *Agent) Follow(ctx context.Context, sequence int64, tell func(revision.Report) error) error {
	var told string
	for {
		report, err := a.report()
		if err != nil {
			return err
		}
		if digest := revision.Hash(report); digest != told {
			if told = digest; tell(report) != nil || (report.Sequence >= sequence && report.Phase.IsFinal()) {
				return nil
			}
		}
		if !retry.Sleep(ctx, 100*time.Millisecond) {
			return ctx.Err()
		}
	}
}

// Receive unpacks programs and images into the store. A file appears there
// only whole, and with the right digest.
func Receive(r io.Reader) error {
	for archive := tar.NewReader(r); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		path := filepath.Join("/", header.Name) //nolint:gosec // Confined on the next line.
		if !revision.Within(path, revision.StoreDir) {
			return fmt.Errorf("%s is outside the store", path)
		}
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := atomicfile.Fill(path, header.FileInfo().Mode(), func(file *os.File) error {
			digest := sha256.New()
			if _, err := io.CopyN(io.MultiWriter(file, digest), archive, header.Size); err != nil {
				return err
			}
			if hex.EncodeToString(digest.Sum(nil)) != header.PAXRecords[revision.DigestRecord] {
				return fmt.Errorf("%s was damaged on its way", path)
			}
			return nil
		}); err != nil {
			return err
		}
	}
}

// LoadImages imports the images of an archive.
func LoadImages(ctx context.Context, r io.Reader) error {
	file, err := os.CreateTemp(revision.DataDir, "image-*.tar")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = io.Copy(file, r)
	if err = errors.Join(err, file.Close()); err != nil {
		return err
	}
	return machine.ImportImages(ctx, file.Name())
}

// CoreAddons returns the objects of cluster DNS and kube-proxy.
func (a *Agent) CoreAddons(ctx context.Context, version string, config []byte) ([]byte, error) {
	return a.machine.CoreAddons(ctx, version, config)
}

// Credential issues a short-lived administrator's certificate, on a control-plane node.
func Credential() (credential revision.Credential, err error) {
	keys, err := machine.PKI.Keys()
	if err != nil {
		return credential, err
	}
	credential.CA = keys[pki.ClusterCA+".crt"]
	credential.Cert, credential.Key, err = keys.Credential("slipway", []string{"system:masters"}, 15*time.Minute)
	return credential, err
}

// Reboot lets the API server finish its requests, and reboots.
func (a *Agent) Reboot(ctx context.Context) error {
	_ = a.StepDown(ctx) // The reboot ends it in any case.
	return a.machine.Reboot(ctx)
}

// StepDown ends the node's API server in good order, and keeps it from
// starting again, so that its clients move to another before etcd goes.
func (a *Agent) StepDown(ctx context.Context) error {
	if err := a.engine.Services.Run(ctx, engine.Stop, revision.KubeletUnit); err != nil {
		return err
	}
	return a.machine.StopComponent(ctx, versions.APIServer, time.Now())
}
