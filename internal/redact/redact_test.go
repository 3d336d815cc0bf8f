package redact

import (
	"encoding/base64"
	"math/rand/v2"
	"strings"
	"testing"
)

// The samples are put together here, so that no scanner takes this file for a leak.
const (
	random      = "q7Zk2Lm9Xw4Rt6Yb1Nc8Vd3Hf5Gj0PsAe7Uo"
	githubToken = "ghp" + "_" + random
	awsKeyID    = "AKIA" + "Q7ZK2LM9XW4RT6YB"
	awsSecret   = "/r8K+" + "m2Xq7Zk2Lm9Xw4Rt6Yb1Nc8Vd3Hf5Gj0PsA"
	keyLines    = "MIIEvQ7ZkLm9Xw4Rt6Yb1Nc8Vd3Hf5Gj0PsAe7UoQ7ZkLm9Xw4Rt6Yb1Nc8Vd3Hf\nAb5Gj0PsAe7UoQ7ZkLm9Xw4Rt6Yb1Nc8Vd3Hf5Gj0PsAe7UoQ7ZkLm9Xw4Rt6Yb1\nZz9=="
	keyEnd      = "\n-----END PRIVATE" + " KEY-----"
	keyStart    = "-----BEGIN PRIVATE" + " KEY-----\n"
)

func wantRedacted(t *testing.T, r Redactor, cases map[string]string) {
	t.Helper()
	for text, want := range cases {
		want = strings.ReplaceAll(want, "█", Marker)
		got := r.Text(text)
		if got != want {
			t.Errorf("%q gives\n%q, want\n%q", text, got, want)
		}
		if again := r.Text(got); again != got {
			t.Errorf("%q changes again, to %q", got, again)
		}
	}
}

func TestShapesAreFoundWithoutBeingKnown(t *testing.T) {
	key := keyStart + keyLines + keyEnd
	wantRedacted(t, Redactor{}, map[string]string{
		"got " + githubToken + ".":                        "got █.",
		`"a\n` + githubToken + `"`:                        `"a\n█"`,
		"cut " + githubToken[:14] + "…":                   "cut █…",
		"id=" + awsKeyID + ",":                            "id=█,",
		"aws_secret_access_key = " + awsSecret:            "aws_secret_access_key = █",
		`{"accessToken": "` + random + `"}`:               `{"accessToken": "█"}`,
		"host=db password=hunter22x port=5":               "host=db password=█ port=5",
		"GET /x?a=1&token=" + random + "&b=2":             "GET /x?a=1&token=█&b=2",
		"Authorization: Bearer " + random:                 "Authorization: Bearer █",
		"authorization: bearer " + random:                 "authorization: bearer █",
		"Authorization: token " + random:                  "Authorization: token █",
		"{'Authorization': 'Basic " + random + "=='}":     "{'Authorization': 'Basic █'}",
		"eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2ln bad":   "█ bad",
		"postgres://app:pw@db:5432/shop":                  "postgres://app:█@db:5432/shop",
		"redis://:p@ss#w@cache failed":                    "redis://:█@cache failed",
		"amqp://app:p@ssw0rd@mq/ and mysql://a:b/c#d@db":  "amqp://app:█@mq/ and mysql://a:█@db",
		"https://" + random + "@example.com/a.git":        "https://█@example.com/a.git",
		"key: " + key + "\nnext":                          "key: █\nnext",
		`"` + strings.ReplaceAll(key, "\n", `\n`) + `\n"`: `"█\n"`,
		strings.ReplaceAll("x\n"+key, "\n", "\nE       "): "x\nE       █",
		keyStart + keyLines[:100]:                         "█",
		keyLines[10:] + keyEnd + "\nFAIL":                 "█\nFAIL",
	})
}

func TestOrdinaryOutputIsLeftAlone(t *testing.T) {
	r := Redactor{}.WithHomes("/home/ann", "/app").WithValues(SecretsIn([]string{
		"USE_TOKEN=true", "TOKEN_TTL=360000", "POSTGRES_PASSWORD=postgres", "PWD=/src/shop2024", "OLDPWD=/src/other2024",
		"SSH_AUTH_SOCK=/tmp/ssh-Ab12/agent.1", "GOOGLE_APPLICATION_CREDENTIALS=/etc/keys/app1.json", "GIT_AUTHOR_NAME=Ann Example 2nd",
		"CACHE_KEY=3f786850e387550fdab836ed7e6dc881de23001b", "TOKENIZERS_PARALLELISM=disabled1", "SORT_KEY=created_at", "SECRET_KEY=development-only-key",
		"TOKEN_URL=https://login.example.com/oauth2/token", "GIT_CONFIG_KEY_0=url.https://example.com/v2.insteadOf", "DB_PASS=e3b0c4",
	})...)
	for _, text := range []string{
		"true 360000 postgres /src/shop2024 /src/other2024 /tmp/ssh-Ab12/agent.1 /etc/keys/app1.json Ann Example 2nd disabled1 created_at",
		"commit 3f786850e387550fdab836ed7e6dc881de23001b sha256:e3b0c44298fc1c149afbf4c8996fb924", "development",
		"https://login.example.com/oauth2/token url.https://example.com/v2.insteadOf",
		"http://localhost:8080/users/a@b.c ssh://git@example.com/a file:///C:/x/@types/y webpack://app:lib/node_modules/@a/b http://[::1]:80/a@b",
		"postgres://app:${PASSWORD}@db https://%s:%s@host task-0123456789012345678901234567890123456789 sk-learn",
		"token = base64.b64encode(payload_v2_value) token: identifier1 password=password secret_test.go:1234567",
		"trace_token: " + random + " activity_handle: " + random + " next_page_token=" + random,
		`pem.startsWith("` + strings.TrimSpace(keyStart) + `")`, "ASIAN_MARKETS_REPORTING", "--- PASS: TestParse_with_2_arguments", `"Basic authentication failed"`,
		"/home/anna/x /home/ann.b/x /mnt/home/ann/x GET /app ./app/main.go",
	} {
		wantRedacted(t, r, map[string]string{text: text})
	}
}

func TestVariablesAreFoundHoweverTheyArePrinted(t *testing.T) {
	variables := append(DotenvVariables("# note\nexport DB_PASS='sword fish'\nSIGNING_KEY=\""+keyStart+keyLines+keyEnd+"\"\nbad line\n"),
		"DEPLOY_TOKEN="+random, "AWS_SECRET_ACCESS_KEY="+awsSecret, "PGPASSWORD=hunter2", "DATABASE_URL=postgres://app:c0rrect%20horse@db/shop", `apiKey=a"b<c/d-12345`)
	wantRedacted(t, Redactor{}.WithValues(SecretsIn(variables)...).WithHomes("/home/ann", `C:\Users\ann`), map[string]string{
		"x" + random + "x " + awsSecret + " hunter2. sword fish":      "x█x █ █. █",
		"denied for c0rrect horse":                                    "denied for █",
		`"a\"b\u003cc/d-12345" "a\"b<c\/d-12345" a%22b%3Cc%2Fd-12345`: `"█" "█" █`,
		base64.StdEncoding.EncodeToString([]byte(random)):             "█",
		"assert '" + random[:12] + "..." + random[23:] + "' == ''":    "assert '█...█' == ''",
		random[25:] + " ends a tail":                                  "█ ends a tail",
		random[:20] + "\n" + random[20:]:                              "█\n█",
		"> " + strings.Split(keyLines, "\n")[1] + " <":                "> █ <",
		`at /home/ann/x.go, file:///home/ann and /home/ann.`:          "at ~/x.go, file://~ and ~.",
		`C:\Users\ann\x "C:\\Users\\ann\\x" C:/Users/ann/x`:           `~\x "~\\x" ~/x`,
	})
}

func TestEachWayToSetASecretIsRead(t *testing.T) {
	for line, secret := range map[string]string{
		"A_SECRET=two words 91 # note":                            "two words 91",
		"A_SECRET=sesame91#note":                                  "sesame91",
		"A_SECRET=sesame#91\r\nB=1":                               "sesame#91",
		"B=1\rA_SECRET=sesame91\r":                                "sesame91",
		"A_SECRET: sesame91":                                      "sesame91",
		"A_SECRET=`sesame 91`":                                    "sesame 91",
		"A_PASSWORD='$2b$12$sesame91'":                            "$2b$12$sesame91",
		"DBPASS=sesame91":                                         "sesame91",
		"PASS=sesame91":                                           "sesame91",
		"KEYSTORE_PW=sesame91":                                    "sesame91",
		"ENCRYPTION_KEY=correct-horse-battery":                    "correct-horse-battery",
		"DB=Server=db;User Id=sa;Password=ses ame!;Port=1":        "ses ame!",
		"STORAGE=AccountName=a;AccountKey=c2VzYW1lOTE=":           "c2VzYW1lOTE=",
		"DB=jdbc:postgresql://db/shop?user=a&password=opensesame": "opensesame",
		"DB=app:sesame91@tcp(db:3306)/shop":                       "sesame91",
		"JAVA_OPTS=-Xmx1g -Ddb.password=opensesame -ea":           "opensesame",
	} {
		r := Redactor{}.WithValues(SecretsIn(DotenvVariables(line))...)
		wantRedacted(t, r, map[string]string{"got " + secret + ", sorry": "got █, sorry"})
	}
	for _, line := range []string{"A_SECRET= # generate one here", "A_SECRET=${OTHER_1}", "A_SECRET=$OTHER_1", "A_SECRET=$(cat key1)", "DB=Server=database1;User=someone1"} {
		if secrets := SecretsIn(DotenvVariables(line)); len(secrets) > 0 {
			t.Errorf("%s has the secrets %q", line, secrets)
		}
	}
}

func TestNamesStayDistinctUntilTheyAreRecorded(t *testing.T) {
	var r Redactor
	one := r.Name("test[redis://:one@host]")
	two := r.Name("test[redis://:two@host]")
	if one == two || strings.Contains(one, "one") || r.Name(one) != one || r.Text(one) != "test[redis://:[redacted]@host]" {
		t.Errorf("got %q and %q, and then %q", one, two, r.Text(one))
	}
}

func TestNoCutLeavesMuchOfASecret(t *testing.T) {
	const known = "Zx81Qw72Er63Ty54Ui45Op36As27Df18"
	r := Redactor{}.WithValues(known)
	text := "first " + githubToken + " then " + known + " last"
	rng := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		start := rng.IntN(len(text))
		got := r.Text(FromWholeWord(text[start:]))
		got += r.Text(text[:start])
		for _, secret := range []string{random, known} {
			for i := range len(secret) - 8 {
				if strings.Contains(got, secret[i:i+9]) {
					t.Fatalf("a cut at %d leaves %q", start, got)
				}
			}
		}
	}
}

func BenchmarkText(b *testing.B) {
	r := Redactor{}.WithValues(random, awsSecret, githubToken).WithHomes("/home/ann")
	text := strings.Repeat("--- FAIL: TestParse (0.00s)\n    parse_test.go:12: got value=12345678, want https://example.com/a\n", 1000)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		r.Text(text)
	}
}
