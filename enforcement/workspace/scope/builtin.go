package scope

// builtInSet returns the globs of a built-in path set, or nil. They suit the usual Go, Node, Python,
// Rust and JVM layouts. The lists are kept short because the agent is shown them.
func builtInSet(name string) []string {
	switch name {
	case "tests":
		return []string{
			"**/{test,tests,testdata,__tests__,__snapshots__,__mocks__,__fixtures__,e2e}/**",
			"**/src/{*Test,testFixtures}/**",
			"**/*_test.{go,py,rs,js,ts}",
			"**/*.{test,spec,test-d}.{js,jsx,mjs,cjs,ts,tsx,mts,cts}",
			"**/{test_*,tests,conftest}.py",
			"**/{tests.rs,test.js,test.mjs,test.ts,*.snap,*.golden}",
		}
	case "inline-tests": // source files that hold their own tests
		return []string{"**/*.rs"}
	case "docs":
		return []string{
			"{doc,docs}/**",
			"**/*.{md,mdx,rst,adoc}",
			"**/README{,.txt}",
			"**/doc.go",
		}
	case "manifests":
		return []string{
			"**/go.{mod,sum,work,work.sum}",
			"**/{package.json,package-lock.json,npm-shrinkwrap.json,yarn.lock,pnpm-lock.yaml,pnpm-workspace.yaml,bun.lock,bun.lockb}",
			"**/{pyproject.toml,setup.py,setup.cfg,Pipfile,Pipfile.lock,poetry.lock,uv.lock,pdm.lock}",
			"**/{requirements,constraints}*.{txt,in}",
			"**/requirements/*.{txt,in}",
			"**/Cargo.{toml,lock}",
			"**/{pom.xml,*.gradle,*.gradle.kts,gradle.lockfile,libs.versions.toml}",
			"vendor/**",
		}
	case "release":
		return []string{
			"**/{CHANGELOG,Changelog,changelog,CHANGES,HISTORY,NEWS,RELEASE_NOTES,RELEASES}{,.md,.rst,.txt}",
			"{.changeset,changelog.d}/**",
			"**/{VERSION,version.txt,version.go,version.js,version.ts,version.py,_version.py,__version__.py,__about__.py}",
			"**/{package.json,package-lock.json,pyproject.toml,setup.py,setup.cfg,uv.lock,Cargo.toml,Cargo.lock}",
			"{,src/}*/__init__.py",
		}
	}
	return nil
}
