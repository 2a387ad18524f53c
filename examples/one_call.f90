! The one-call change in Fortran: bind clCreateProgramWithSource to clcache's function instead.
program one_call
  use, intrinsic :: iso_c_binding
  implicit none

  interface
    type(c_ptr) function clCreateProgramWithSource(context, count, strings, lengths, status) &
        bind(c, name="clcacheCreateProgramWithSource")
      import
      type(c_ptr), value :: context
      integer(c_int), value :: count
      type(c_ptr) :: strings
      integer(c_size_t) :: lengths
      integer(c_int) :: status
    end function
    integer(c_int) function clcacheGetOutcome(built) bind(c, name="clcacheGetOutcome")
      import
      type(c_ptr), value :: built
    end function
    type(c_ptr) function clCreateContextFromType(properties, types, notify, data, status) &
        bind(c, name="clCreateContextFromType")
      import
      type(c_ptr), value :: properties, notify, data
      integer(c_int64_t), value :: types
      integer(c_int) :: status
    end function
    integer(c_int) function clBuildProgram(built, count, devices, options, notify, data) &
        bind(c, name="clBuildProgram")
      import
      type(c_ptr), value :: built, devices, notify, data
      integer(c_int), value :: count
      character(c_char) :: options(*)
    end function
    type(c_ptr) function clCreateKernel(built, name, status) bind(c, name="clCreateKernel")
      import
      type(c_ptr), value :: built
      character(c_char) :: name(*)
      integer(c_int) :: status
    end function
  end interface

  integer(c_int64_t), parameter :: default_device = 1
  integer(c_int), parameter :: hit = 1
  character(kind=c_char, len=80), target :: source = &
    "kernel void scale(global float* x) { x[get_global_id(0)] *= FACTOR; }"
  type(c_ptr) :: context, built
  integer(c_int) :: status

  context = clCreateContextFromType(c_null_ptr, default_device, c_null_ptr, c_null_ptr, status)
  if (status /= 0) error stop "no device"
  built = clCreateProgramWithSource(context, 1, c_loc(source), len_trim(source, c_size_t), status)
  status = clBuildProgram(built, 0, c_null_ptr, "-DFACTOR=2" // c_null_char, c_null_ptr, c_null_ptr)
  if (status /= 0) error stop "the build failed"
  if (.not. c_associated(clCreateKernel(built, "scale" // c_null_char, status))) error stop "no kernel"
  print "(a)", trim(merge("hit  ", "built", clcacheGetOutcome(built) == hit))
end program
