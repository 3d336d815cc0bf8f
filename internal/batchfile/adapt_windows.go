package batchfile

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/windows"
)

// Adapt makes a command whose Path is a batch file start cmd.exe, with its arguments quoted for that. If an argument
// cannot be quoted, starting the command fails with an error that says so. It keeps the command's other settings.
func Adapt(cmd *exec.Cmd) {
	if cmd.Err != nil || !isBatchFile(cmd.Path) {
		return
	}
	name := filepath.Base(cmd.Path)
	line, err := commandLine(filepath.FromSlash(cmd.Path), cmd.Args[1:])
	if err == nil && strings.HasPrefix(cmd.Dir, `\\`) { // cmd.exe would run the script in the Windows folder instead.
		err = errors.New("its folder is a network path without a drive letter")
	}
	if err != nil {
		cmd.Err = fmt.Errorf("cmd.exe cannot run the batch file %s as it is written: %w; change that, or name the program that %[1]s starts", name, err)
		return
	}
	system, err := windows.GetSystemDirectory()
	if err != nil {
		cmd.Err = fmt.Errorf("cannot find cmd.exe: %w", err)
		return
	}
	cmd.Path = filepath.Join(system, "cmd.exe")
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.CmdLine = line
}
