package architecture_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"
)

// A reader takes the header of an if or a switch for a question, and misses a change of state in it.
func TestNoConditionHidesAChange(t *testing.T) {
	files := token.NewFileSet()
	inspect := func(node ast.Node) bool {
		if changesState(headerOf(node)) {
			t.Errorf("%s: put the assignment or the call on a line of its own", files.Position(node.Pos()))
		}
		return true
	}
	for _, dir := range []string{"bench", "cmd", "internal", "test"} {
		err := filepath.WalkDir(filepath.Join("../..", dir), func(path string, _ fs.DirEntry, err error) error {
			if err != nil || filepath.Ext(path) != ".go" {
				return err
			}
			file, err := parser.ParseFile(files, path, nil, parser.SkipObjectResolution)
			if err == nil {
				ast.Inspect(file, inspect)
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
}

func headerOf(node ast.Node) ast.Stmt {
	switch node := node.(type) {
	case *ast.IfStmt:
		return node.Init
	case *ast.SwitchStmt:
		return node.Init
	default:
		return nil
	}
}

// changesState allows a declaration, and a call whose error is kept.
func changesState(statement ast.Stmt) bool {
	switch statement := statement.(type) {
	case *ast.IncDecStmt, *ast.ExprStmt:
		return true
	case *ast.AssignStmt:
		last, isName := statement.Lhs[len(statement.Lhs)-1].(*ast.Ident)
		keepsError := isName && strings.HasSuffix(strings.ToLower(last.Name), "err")
		return statement.Tok != token.DEFINE && !keepsError
	default:
		return false
	}
}
