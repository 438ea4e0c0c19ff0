import gc


class Noisy:
    def __init__(self, name):
        self.name = name

    def __del__(self):
        print("dead:", self.name)


plain, cyclic = Noisy("plain"), Noisy("cyclic")
cyclic.me = cyclic
gc.freeze()
print(any(each is plain for each in gc.get_objects()))
del plain, cyclic
later = Noisy("later")
later.me = later
del later
gc.collect()
print("unfreezing")
gc.unfreeze()
gc.collect()
print(gc.get_freeze_count())
