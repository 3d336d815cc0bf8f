package secrets

import (
	"os"
	"testing"
	"time"

	"github.com/lockstep/lockstep/enforcement/workspace/workspacetest"
)

func TestEachDotenvFileOfAProjectIsRead(t *testing.T) {
	folder := workspacetest.NewFolder(t).Write(".lockstep/config.yaml", "commands: {test: {run: [make], dir: api}}",
		".env.staging", "A_SECRET=sesame01", ".envrc", "export A_SECRET=sesame02", "test.env", "A_SECRET=sesame03",
		"api/.env", "A_SECRET=sesame04", ".env.example", "A_SECRET=your-secret")
	past := time.Now().Add(-time.Hour)
	for path := range readProject(folder.Dir).stamps { // Only what is not being edited is cached.
		_ = os.Chtimes(path, past, past)
	}
	var source Source
	const text = "sesame01 sesame02 sesame03 sesame04 sesame05 your-secret"
	if got := source.Redactor(folder.Dir, nil).Text(text); got != "[redacted] [redacted] [redacted] [redacted] sesame05 your-secret" {
		t.Errorf("got %s", got)
	}
	folder.Write("api/.env.local", "A_SECRET=sesame05")
	if got := source.Redactor(folder.Dir, nil).Text("sesame05"); got != "[redacted]" {
		t.Errorf("with a new file: %s", got)
	}
}

func TestAPasswordThatIsTheProjectsNameDamagesNoPath(t *testing.T) {
	folder := workspacetest.NewFolder(t).Sub("bookshop-api").Write("src/bookshop/cart.py", "",
		".env", "POSTGRES_PASSWORD=bookshop\nREDIS_URL=redis://:bookshop-api@cache")
	var source Source
	const text = "bookshop-api/src/bookshop/cart.py"
	if got := source.Redactor(folder.Dir, nil).Text(text + " redis://:bookshop-api@cache"); got != text+" redis://:[redacted]@cache" {
		t.Errorf("got %s", got)
	}
}
