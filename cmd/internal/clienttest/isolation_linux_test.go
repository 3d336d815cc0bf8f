package clienttest

import (
	"errors"
	"flag"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// The test binary starts itself twice, so that it runs in three stages:
//
//  1. enterNamespaces builds lockstep, and creates network, mount and process namespaces.
//  2. runAsInit is process 1 in them. It starts loopback, and replaces /home and /tmp with empty folders.
//  3. The tests run there as a user other than root, with an empty environment.
//
// When stage 2 ends, the kernel ends every process that a test left behind.

var (
	installedClients = flag.String("clients", "", "the `folder` that .ci/clients installed; without it, the tests skip")
	prebuiltBinary   = flag.String("lockstep", "", "test this `binary` instead of building one")
	keepFiles        = flag.Bool("keep", false, "keep the homes and projects, and print where they are")
)

const (
	stageVariable = "LOCKSTEP_CLIENTTEST_STAGE"
	nobody        = 65534

	// These paths exist in the mount namespace.
	clientsFolder  = "/home/clients"
	programsFolder = "/home/bin"
	pluginFolder   = "/home/plugin"
)

func TestMain(m *testing.M) {
	flag.Parse()
	var err error
	code := 1
	switch stage := os.Getenv(stageVariable); {
	case *installedClients == "":
		code = m.Run()
	case stage == "":
		code, err = enterNamespaces()
	case stage == "init":
		code, err = runAsInit()
	default:
		err = checkIsolation()
		if err == nil {
			code = m.Run()
		}
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "No client was run:", err)
	}
	os.Exit(code)
}

func enterNamespaces() (code int, err error) {
	// The user of the last stage must be able to read what this one writes.
	unix.Umask(0o022)
	work, err := os.MkdirTemp("", "lockstep-clients-")
	if err != nil {
		return 1, err
	}
	if *keepFiles {
		fmt.Println("The tests' /home and /tmp are in", work)
	} else {
		defer os.RemoveAll(work)
	}
	err = installPrograms(filepath.Join(work, programsFolder))
	if err != nil {
		return 1, err
	}
	err = os.CopyFS(filepath.Join(work, pluginFolder), os.DirFS("../../../packaging/claude-code"))
	if err != nil {
		return 1, err
	}
	clients, err := filepath.Abs(*installedClients)
	if err != nil {
		return 1, err
	}

	cmd := nextStage("/proc/self/exe", "init", work)
	cmd.Args = append(cmd.Args, "-clients="+clients)
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWNET | unix.CLONE_NEWNS | unix.CLONE_NEWPID, Pdeathsig: unix.SIGKILL}
	if os.Geteuid() != 0 {
		cmd.SysProcAttr.Cloneflags |= unix.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{ContainerID: os.Geteuid(), HostID: os.Geteuid(), Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getegid(), HostID: os.Getegid(), Size: 1}}
		cmd.SysProcAttr.AmbientCaps = []uintptr{unix.CAP_NET_ADMIN, unix.CAP_SYS_ADMIN}
	}
	// Pdeathsig is sent when the thread that started the child ends.
	runtime.LockOSThread()
	// An interrupt ends the later stages, and this one then removes their files.
	signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	err = cmd.Run()
	if cmd.ProcessState == nil {
		return 1, fmt.Errorf("cannot create the namespaces that isolate the clients: %w; run as root, or allow unprivileged user namespaces", err)
	}
	return cmd.ProcessState.ExitCode(), nil
}

// installPrograms puts lockstep and this test binary where the user of the last stage can run them.
func installPrograms(folder string) error {
	err := os.MkdirAll(folder, 0o755)
	if err != nil {
		return err
	}
	err = copyProgram("/proc/self/exe", filepath.Join(folder, "clienttest"))
	if err != nil {
		return err
	}
	target := filepath.Join(folder, "lockstep")
	if *prebuiltBinary != "" {
		return copyProgram(*prebuiltBinary, target)
	}
	output, err := exec.Command("go", "build", "-ldflags=-s", "-o", target, "../../lockstep").CombinedOutput()
	if err != nil {
		return fmt.Errorf("go build: %w\n%s", err, output)
	}
	return nil
}

func copyProgram(source, target string) error {
	data, err := os.ReadFile(source)
	if err != nil {
		return err
	}
	return os.WriteFile(target, data, 0o755)
}

func nextStage(program, stage, dir string) *exec.Cmd {
	cmd := exec.Command(program, os.Args[1:]...)
	// go test names a log file for its cache, in a folder that the later stages cannot see.
	cmd.Args = append(cmd.Args, "-test.testlogfile=")
	cmd.Dir = dir
	cmd.Env = []string{stageVariable + "=" + stage}
	cmd.Stdout = os.Stdout
	cmd.Stderr = os.Stderr
	return cmd
}

func runAsInit() (code int, err error) {
	if os.Getpid() != 1 {
		return 1, fmt.Errorf("%s is set, but not by the suite", stageVariable)
	}
	err = startLoopback()
	if err != nil {
		return 1, fmt.Errorf("cannot start loopback in the network namespace: %w", err)
	}
	err = mountFolders()
	if err != nil {
		return 1, fmt.Errorf("cannot give the clients their own /home and /tmp: %w", err)
	}

	cmd := nextStage(filepath.Join(programsFolder, "clienttest"), "tests", "/home")
	if os.Geteuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	// Capabilities belong to a thread, and the child inherits those of the thread that starts it.
	runtime.LockOSThread()
	err = unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0)
	if err != nil {
		return 1, fmt.Errorf("cannot drop capabilities: %w", err)
	}
	err = cmd.Start()
	if err != nil {
		return 1, err
	}
	// Process 1 must also wait for orphans. They would otherwise seem to be still running.
	for {
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, 0, nil)
		if err != nil && !errors.Is(err, unix.EINTR) {
			return 1, err
		}
		if pid == cmd.Process.Pid {
			return status.ExitStatus(), nil
		}
	}
}

func startLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK | unix.IFF_RUNNING)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}

// mountFolders mounts folders of the working directory on /home and /tmp. Homes cannot be in /tmp, because the
// clients' sandboxes leave that open.
func mountFolders() error {
	for _, folder := range []string{"home", "tmp"} {
		err := errors.Join(os.MkdirAll(folder, 0o755), os.Chmod(folder, os.ModeSticky|0o777))
		if err != nil {
			return err
		}
	}
	err := os.Mkdir("."+clientsFolder, 0o755)
	if err != nil {
		return err
	}
	for _, mount := range []struct {
		source, target, kind string
		flags                uintptr
	}{
		{"", "/", "", unix.MS_REC | unix.MS_PRIVATE},
		{*installedClients, "." + clientsFolder, "", unix.MS_BIND},
		{"home", "/home", "", unix.MS_BIND | unix.MS_REC},
		{"tmp", "/tmp", "", unix.MS_BIND},
		{"proc", "/proc", "proc", unix.MS_NOSUID | unix.MS_NODEV | unix.MS_NOEXEC},
	} {
		err := unix.Mount(mount.source, mount.target, mount.kind, mount.flags, "")
		if err != nil {
			return fmt.Errorf("mount %s on %s: %w", mount.source, mount.target, err)
		}
	}
	return nil
}

// checkIsolation returns an error unless it is safe to run a client from this process.
func checkIsolation() error {
	if os.Geteuid() == 0 {
		return errors.New("the tests would run as root")
	}
	interfaces, err := net.Interfaces()
	if err != nil {
		return err
	}
	for _, found := range interfaces {
		// Some kernels give each new namespace a few tunnel devices, which are down.
		if found.Flags&net.FlagLoopback == 0 && found.Flags&net.FlagUp != 0 {
			return fmt.Errorf("the network interface %s is up", found.Name)
		}
	}
	return nil
}
