package document

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"slipway/internal/config/problem"
)

// MaxBytes is the size limit of any one input file.
const MaxBytes = 8 << 20

// ReadFile reads a file of at most MaxBytes. Its errors leave out the path,
// which callers already show.
func ReadFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, withoutPath(err)
	}
	defer file.Close()
	return ReadAll(file)
}

// ReadAll reads a stream of at most MaxBytes.
func ReadAll(r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, MaxBytes+1))
	if err != nil {
		return nil, withoutPath(err)
	}
	if len(data) > MaxBytes {
		return nil, fmt.Errorf("is larger than the limit of %d MiB", MaxBytes>>20)
	}
	return data, nil
}

func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

// Files returns path itself or, for a directory, the YAML and JSON files
// directly in it, in name order. Hidden files are left out.
func Files(path string) ([]string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, withoutPath(err)
	}
	if !info.IsDir() {
		return []string{path}, nil
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, withoutPath(err)
	}
	var files []string
	for _, entry := range entries {
		isDocument := slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(entry.Name())))
		if isDocument && !entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") {
			files = append(files, filepath.Join(path, entry.Name()))
		}
	}
	if len(files) == 0 {
		return nil, errors.New("holds no .yaml, .yml or .json file")
	}
	return files, nil
}

// StandardInput is the file name that stands for standard input in messages.
const StandardInput = "<stdin>"

// ReadEach hands take the content of files, directories and "-", each file
// once, and reports those that cannot be read.
func ReadEach(paths []string, stdin io.Reader, problems *problem.List, take func(file string, data []byte)) {
	offer := func(file string, data []byte, err error) {
		if err != nil {
			problems.Errorf(problem.Start(problem.Position{File: file}), "%v", err)
		} else {
			take(file, data)
		}
	}
	seen := map[string]bool{}
	for _, path := range paths {
		if path == "-" {
			data, err := ReadAll(stdin)
			offer(StandardInput, data, err)
			continue
		}
		files, err := Files(path)
		if err != nil {
			offer(path, nil, err)
		}
		for _, file := range files {
			if absolute, _ := filepath.Abs(file); !seen[absolute] {
				seen[absolute] = true
				data, err := ReadFile(file)
				offer(file, data, err)
			}
		}
	}
}

// Names is what a message calls the paths of ReadEach together.
func Names(paths []string) string {
	names := slices.Clone(paths)
	if i := slices.Index(names, "-"); i >= 0 {
		names[i] = StandardInput
	}
	return strings.Join(names, ", ")
}
