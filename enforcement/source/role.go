package source

import (
	"path"
	"slices"

	"github.com/lockstep/lockstep/enforcement/source/filetext"
	"github.com/lockstep/lockstep/enforcement/source/syntax"
)

var lockFiles = []string{
	"go.sum", "go.work.sum", "package-lock.json", "npm-shrinkwrap.json", "yarn.lock", "pnpm-lock.yaml", "bun.lock", "bun.lockb",
	"deno.lock", "Pipfile.lock", "poetry.lock", "uv.lock", "pdm.lock", "pylock.toml", "pixi.lock", "Cargo.lock", "gradle.lockfile",
	"Gemfile.lock", "composer.lock", "packages.lock.json", "mix.lock", "pubspec.lock", "Package.resolved", "flake.lock",
}

var manifestPatterns = []string{
	"**/{go.mod,go.work,package.json,pnpm-workspace.yaml,pyproject.toml,setup.py,setup.cfg,Pipfile,Cargo.toml,Gemfile,composer.json}",
	"**/{pom.xml,build.gradle,build.gradle.kts,settings.gradle,settings.gradle.kts,libs.versions.toml}",
	"**/{*requirements*,constraints*,requirements/*}.{txt,in}",
	"vendor/**",
}

// settingsPatterns are harness wherever they are, apart from among fixtures.
var settingsPatterns = []string{
	"**/{Makefile,makefile,GNUmakefile,*.mk,justfile,Justfile,.justfile,*.just,Taskfile.yml,Taskfile.yaml}",
	"**/{pytest.ini,.pytest.ini,pytest.toml,tox.ini,tox.toml,noxfile.py,.coveragerc,.flake8,pylintrc,.pylintrc}",
	"**/{,.}{ruff.toml,mypy.ini,pyrightconfig.json,clippy.toml,rustfmt.toml,staticcheck.conf,codecov.yml,codecov.yaml}",
	"**/{jest,vitest,ava,playwright,cypress,karma,eslint,prettier}.{,*.}{config,conf,workspace}.*",
	"**/{.mocharc,.eslintrc,.nycrc,.c8rc,.taprc,.prettierrc,.oxlintrc,.golangci,.pre-commit-config}{,.*}",
	"**/{.eslintignore,.prettierignore,mocha.opts,bunfig.toml,tsconfig*.json,jsconfig.json,biome.json,biome.jsonc}",
	"**/{.cargo/config,.cargo/config.toml,.config/nextest.toml,.mvn/maven.config,junit-platform.properties,checkstyle*.xml,detekt.yml}",
	"{.github/workflows,.github/actions,.circleci,.buildkite,.ci}/**",
	"{.gitlab-ci.yml,.travis.yml,azure-pipelines.yml,Jenkinsfile}",
}

var scriptPatterns = []string{
	"**/{,run,run-,run_}{test,tests,lint,check,checks,ci,coverage}{,-*,_*}.{sh,bash,bat,ps1}",
	"{script,scripts,bin,ci,hack,tools}/{,run-,run_}{test,tests,lint,check,ci,coverage}",
	"**/run{,_,-}tests.{py,js,mjs}",
}

var docsPatterns = []string{
	"**/*.{md,mdx,rst,adoc}",
	"**/.{gitignore,gitattributes,editorconfig,mailmap}",
	"**/{README,LICENSE,LICENCE,COPYING,NOTICE,AUTHORS,CONTRIBUTORS,CHANGELOG,CHANGES,HISTORY,NEWS}{,.txt,-MIT,-APACHE}",
}

// RoleOf returns the part that a file plays. isTest says whether the workspace counts the path among its tests.
func RoleOf(path string, isTest bool) Role {
	switch {
	case isTest && filetext.MatchesAny(path, "**/{testdata,fixtures,__fixtures__,__snapshots__}/**"):
		return Tests
	case filetext.MatchesAny(path, settingsPatterns...) || filetext.MatchesAny(path, scriptPatterns...):
		return Harness
	case IsLockFile(path) || filetext.MatchesAny(path, manifestPatterns...):
		return Dependencies
	case isTest || filetext.MatchesAny(path, "**/conftest.py"):
		return Tests
	case filetext.MatchesAny(path, docsPatterns...):
		return Docs
	case filetext.MatchesAny(path, "{doc,docs}/**") && (syntax.LanguageOf(path) == syntax.Unknown || filetext.MatchesAny(path, "*/{,source/}conf.py")):
		return Docs
	}
	return Code
}

// IsLockFile reports whether a package manager writes the file.
func IsLockFile(name string) bool {
	return slices.Contains(lockFiles, path.Base(name))
}
